package footprint

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

func preferHugePages(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) } // only advice

// ShedProgram unmaps the pages of code and constants that the process has touched so far, most of which served only
// to start it. They stay in the kernel's cache until it needs the room, and come back when they are next used.
func ShedProgram() {
	program, _ := os.Executable()
	smaps, _ := os.ReadFile("/proc/self/smaps") // with no /proc, nothing is shed
	for _, span := range unwritten(string(smaps), program) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, span.start, span.end-span.start, unix.MADV_DONTNEED) // only advice
	}
}

type span struct{ start, end uintptr }

// unwritten returns the mappings of a file that cannot be written and never were, so that the file has all that is in them.
func unwritten(smaps, file string) (spans []span) {
	var current span
	for line := range strings.Lines(smaps) {
		var next span
		var rights string
		if !strings.HasSuffix(strings.Fields(line)[0], ":") {
			current = span{}
			if _, err := fmt.Sscanf(line, "%x-%x %s", &next.start, &next.end, &rights); err == nil && !strings.Contains(rights, "w") && strings.HasSuffix(line, " "+file+"\n") {
				current = next
			}
		} else if size, found := strings.CutPrefix(line, "Anonymous:"); found && current != (span{}) && strings.TrimSpace(size) == "0 kB" {
			spans = append(spans, current)
		}
	}
	return spans
}
