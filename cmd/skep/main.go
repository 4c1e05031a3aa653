// Skep is a terminal coding agent whose work cannot be lost.
package main

import (
	"os"
	_ "time/tzdata" // zones by name, on a machine that has none

	"github.com/skep/skep/internal/ui/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:]))
}
