package cli

// bytesWaiting is FIONREAD.
const bytesWaiting = 0x4004667f
