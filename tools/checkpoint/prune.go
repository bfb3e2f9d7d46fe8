package checkpoint

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// usage spares each checkpoint a walk over the store. Pruning sets it right again.
type usage struct {
	Bytes  int64     `json:"bytes"`
	Pruned time.Time `json:"pruned"`
}

// account notes that a run made the store grow, and prunes once a day or when it is full.
func (s *Store) account(grown int64, run string) error {
	var u usage
	data, _ := os.ReadFile(filepath.Join(s.dir, "usage"))
	_ = json.Unmarshal(data, &u) // missing or torn, it reads as never pruned
	if u.Bytes += grown; u.Bytes > s.opts.MaxBytes || time.Since(u.Pruned) > 24*time.Hour {
		return s.prune(run)
	}
	return s.note(u)
}

func (s *Store) note(u usage) error {
	data, _ := json.Marshal(u)
	return os.WriteFile(filepath.Join(s.dir, "usage"), data, 0o600)
}

// prune drops the runs that are too old, and then the oldest until the store is well under its size, but never keep.
func (s *Store) prune(keep string) error {
	infos := map[string]os.FileInfo{}
	runs := s.runs()
	for _, run := range runs {
		info, err := os.Stat(s.manifestPath(run))
		if err != nil {
			return err
		}
		infos[run] = info
	}
	slices.SortFunc(runs, func(a, b string) int { return infos[b].ModTime().Compare(infos[a].ModTime()) })

	var total int64
	var errs []error
	needed, full := map[string]bool{}, false
	for i, run := range runs {
		m, _ := s.load(run) // a damaged one needs no content, and goes with age
		fresh, bytes := m.contentBeyond(needed)
		bytes += infos[run].Size()
		full = full || i > 0 && total+bytes > s.opts.MaxBytes*4/5 // leave room, or every checkpoint would prune
		if run != keep && (full || time.Since(infos[run].ModTime()) > s.opts.Retention) {
			errs = append(errs, os.Remove(s.manifestPath(run)))
			continue
		}
		total += bytes
		for hash := range fresh {
			needed[hash] = true
		}
	}
	objects, err := os.ReadDir(filepath.Join(s.dir, objectsDir))
	for _, object := range objects {
		if !needed[object.Name()] {
			errs = append(errs, os.Remove(s.objectPath(object.Name())))
		}
	}
	return errors.Join(append(errs, err, s.note(usage{Bytes: total, Pruned: time.Now()}))...)
}

// contentBeyond returns the contents that a run needs and that are not in have, and their weight.
func (m manifest) contentBeyond(have map[string]bool) (fresh map[string]bool, bytes int64) {
	fresh = map[string]bool{}
	for _, e := range m.tree() {
		if e.Kind == file && !have[e.Hash] && !fresh[e.Hash] {
			fresh[e.Hash] = true
			bytes += e.Size + entryWeight
		}
	}
	return fresh, bytes
}
