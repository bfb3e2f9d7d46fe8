//go:build !linux

package footprint

// ShedProgram does nothing on this system.
func ShedProgram() {}

func preferHugePages([]byte) {}
