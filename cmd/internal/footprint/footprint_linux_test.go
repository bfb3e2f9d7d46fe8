package footprint

import (
	"os"
	"slices"
	"testing"
)

func TestOnlyWhatTheFileHoldsIsShed(t *testing.T) {
	const smaps = `00400000-00403000 r--p 00000000 fe:00 7                          /opt/my tools/hermes
Rss:                  12 kB
Anonymous:             0 kB
00403000-012ab000 r-xp 00003000 fe:00 7                          /opt/my tools/hermes
Anonymous:             0 kB
VmFlags: rd ex mr mw me
02224000-02227000 r--p 01e24000 fe:00 7                          /opt/my tools/hermes
Anonymous:            12 kB
02227000-02390000 rw-p 01e27000 fe:00 7                          /opt/my tools/hermes
Anonymous:             0 kB
7f6d4c05e000-7f6d4c1b4000 r--s 00000000 fe:00 9                  /home/me/.hermes/runner/state.db-shm
Anonymous:             0 kB
`
	if got, want := unwritten(smaps, "/opt/my tools/hermes"), []span{{0x400000, 0x403000}, {0x403000, 0x12ab000}}; !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}

func TestThisProgramHasPagesToShedAndGoesOnWithoutThem(t *testing.T) {
	ShedProgram()
	program, _ := os.Executable()
	smaps, err := os.ReadFile("/proc/self/smaps")
	if spans := unwritten(string(smaps), program); err != nil || len(spans) == 0 {
		t.Errorf("found %v (%v)", spans, err)
	}
}
