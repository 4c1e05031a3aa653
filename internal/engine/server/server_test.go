package server

import (
	"fmt"
	"net"
	"testing"

	"github.com/stretchr/testify/require"
)

// Temporal binds its ports well after they are chosen, and another engine may be starting meanwhile.
func TestChosenPortsGoToNobodyElse(t *testing.T) {
	chosen := reservePorts(32)
	for range 2000 {
		other, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		require.NoError(t, other.Close())
		require.NotContains(t, chosen, other.Addr().(*net.TCPAddr).Port)
	}
	for _, port := range chosen {
		own, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
		require.NoError(t, err)
		require.NoError(t, own.Close())
	}
}
