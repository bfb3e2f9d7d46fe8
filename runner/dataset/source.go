package dataset

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	startSize = 64 << 10
	maxRow    = 32 << 20
)

var (
	errTooLong = errors.New("the row is over the limit of 32 MiB")
	errNUL     = errors.New("it holds a NUL byte, which is not text; remove it")
	errNotText = errors.New("it holds bytes that are not valid text; name the file's encoding, as in --encoding windows-1252, or save it as UTF-8")
)

// source is a dataset as UTF-8 with "\n" line endings.
type source struct {
	*bufio.Reader
	start     string  // a copy of the first text, which is still to be read
	converted bool    // by a decoder, which marks the bytes that it cannot convert with U+FFFD
	lines     int     // how many have been read
	unread    []piece // lines to give again
}

// piece is the text of one line or one JSON value.
type piece struct {
	text string
	line int
	err  error // what is wrong with this piece alone
}

func (p piece) badRow(err error) Row { return Row{Line: p.line, Err: err, text: p.text} }

func openSource(r io.Reader, opts Options) (*source, error) {
	raw := bufio.NewReader(r)
	magic, err := raw.Peek(8)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if err := refuseBinary(string(magic), opts.Name); err != nil {
		return nil, err
	}
	s := &source{converted: bytes.HasPrefix(magic, []byte("\xff\xfe")) || bytes.HasPrefix(magic, []byte("\xfe\xff"))}
	var decoder transform.Transformer = transform.Nop // UTF-8 is checked row by row, not repaired
	if opts.Encoding != "" {
		encoding, err := htmlindex.Get(opts.Encoding)
		if err != nil {
			return nil, fmt.Errorf("--encoding %q is unknown: use a name such as utf-8, utf-16le, windows-1252, latin1, shift_jis or gbk", opts.Encoding)
		}
		if encoding != unicode.UTF8 {
			decoder, s.converted = encoding.NewDecoder(), true
		}
	}
	s.Reader = bufio.NewReaderSize(&unixLines{r: transform.NewReader(raw, unicode.BOMOverride(decoder))}, startSize)
	start, err := s.Peek(startSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	s.start = string(start)
	if bytes.Count(start[:min(len(start), 512)], []byte{0}) > 1 {
		return nil, errors.New("this is not text: export it as CSV or JSON Lines, or if it is UTF-16 with no byte order mark, add --encoding utf-16le")
	}
	return s, nil
}

func refuseBinary(magic, name string) error {
	spreadsheets := []string{".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers"}
	switch {
	case slices.Contains(spreadsheets, strings.ToLower(filepath.Ext(name))) || strings.HasPrefix(magic, "\xd0\xcf\x11\xe0"):
		return errors.New(`this is a spreadsheet: save it as "CSV UTF-8" first`)
	case strings.HasPrefix(magic, "PK\x03\x04"):
		return errors.New(`this is a spreadsheet or a ZIP archive: save it as "CSV UTF-8", or unpack it, first`)
	case strings.HasPrefix(magic, "\x1f\x8b"):
		return errors.New("this is compressed: pipe it in, as in gunzip -c FILE | hermes batch run WORKFLOW --dataset -")
	case strings.HasPrefix(magic, "%PDF-"):
		return errors.New("this is a PDF: export its data as CSV or JSON Lines first")
	}
	return nil
}

// nextLine returns a line without its ending, or io.EOF.
func (s *source) nextLine() (piece, error) {
	if len(s.unread) > 0 {
		p := s.unread[0]
		s.unread = s.unread[1:]
		return p, nil
	}
	var text strings.Builder
	for {
		part, err := s.ReadSlice('\n')
		if text.Len() <= maxRow {
			text.Write(bytes.TrimSuffix(part, []byte("\n")))
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case err == nil || errors.Is(err, io.EOF) && text.Len() > 0:
			s.lines++
			return s.checked(strings.TrimPrefix(text.String(), "\uFEFF"), s.lines), nil // joined files keep their byte order marks
		default:
			return piece{}, err
		}
	}
}

// nextFilled returns the next line that is not blank.
func (s *source) nextFilled() (piece, error) {
	for {
		if p, err := s.nextLine(); err != nil || strings.TrimSpace(p.text) != "" {
			return p, err
		}
	}
}

func (s *source) checked(text string, line int) piece {
	p := piece{text: text, line: line}
	switch {
	case len(text) > maxRow:
		p.err = errTooLong
	case !utf8.ValidString(text) || s.converted && strings.Contains(text, "\uFFFD"):
		p.err = errNotText
	case strings.Contains(text, "\x00"):
		p.err = errNUL
	}
	return p
}

// unixLines turns CRLF and CR into LF.
type unixLines struct {
	r       io.Reader
	afterCR bool
}

func (u *unixLines) Read(buffer []byte) (kept int, err error) {
	n, err := u.r.Read(buffer)
	for _, b := range buffer[:n] {
		skip := b == '\n' && u.afterCR
		if u.afterCR = b == '\r'; u.afterCR {
			b = '\n'
		}
		if !skip {
			buffer[kept] = b
			kept++
		}
	}
	return kept, err
}
