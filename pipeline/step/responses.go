package step

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/schemactl/schemactl/base/tempfile"
)

// responsesHeader starts the file, and has the version of its format. Records follow:
// the hash of a request, the status in two bytes, the length of the body in four, and the body.
const responsesHeader = "schemactl responses 1\n"

const mostUnwritten = 64 << 10

type recordHead struct {
	Request [sha256.Size]byte
	Status  uint16
	Length  uint32
}

type response struct {
	status int
	body   []byte
}

// Responses keeps what [HTTP] steps have been answered, so that no request is made
// twice. The bodies are in a file that only its owner can read. It is safe for concurrent use.
type Responses struct {
	// Path, if set, names the file. It stays until [Responses.Discard], so that a later process can go on with it.
	Path string

	flights singleflight.Group
	mutex   sync.Mutex
	file    *os.File
	// size counts the bytes in the file, and unwritten holds the records that follow them.
	size      int64
	unwritten []byte
	// offsets has the place of each request's record.
	offsets map[[sha256.Size]byte]int64
}

// get returns the kept response to a request, or else calls ask, once for all that are waiting, and keeps its answer.
func (r *Responses) get(request []byte, ask func() (response, error)) (response, error) {
	hash := sha256.Sum256(request)
	answer, err, _ := r.flights.Do(string(hash[:]), func() (any, error) {
		if kept, found, err := r.read(hash); found || err != nil {
			return kept, err
		}
		fresh, err := ask()
		if err != nil {
			return fresh, err
		}
		return fresh, r.write(hash, fresh)
	})
	return answer.(response), err
}

func (r *Responses) read(hash [sha256.Size]byte) (_ response, found bool, _ error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if err := r.open(); err != nil {
		return response{}, false, fmt.Errorf("keep the responses: %w", err)
	}
	offset, found := r.offsets[hash]
	if !found {
		return response{}, false, nil
	}
	var record io.Reader = io.NewSectionReader(r.file, offset, r.size-offset)
	if offset >= r.size {
		record = bytes.NewReader(r.unwritten[offset-r.size:])
	}
	var head recordHead
	if err := binary.Read(record, binary.BigEndian, &head); err != nil {
		return response{}, false, err
	}
	body := make([]byte, head.Length)
	_, err := io.ReadFull(record, body)
	return response{int(head.Status), body}, true, err
}

func (r *Responses) write(hash [sha256.Size]byte, fresh response) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.offsets[hash] = r.size + int64(len(r.unwritten))
	r.unwritten = append(r.unwritten, hash[:]...)
	r.unwritten = binary.BigEndian.AppendUint16(r.unwritten, uint16(fresh.status))
	r.unwritten = binary.BigEndian.AppendUint32(r.unwritten, uint32(len(fresh.body)))
	r.unwritten = append(r.unwritten, fresh.body...)
	if len(r.unwritten) < mostUnwritten {
		return nil
	}
	return r.flush()
}

func (r *Responses) flush() error {
	if _, err := r.file.WriteAt(r.unwritten, r.size); err != nil {
		return fmt.Errorf("keep the responses: %w", err)
	}
	r.size += int64(len(r.unwritten))
	r.unwritten = r.unwritten[:0]
	return nil
}

// open takes in the whole records of an earlier process. A file of another version is begun afresh.
func (r *Responses) open() (err error) {
	if r.file != nil {
		return nil
	}
	if r.Path != "" {
		r.file, err = os.OpenFile(r.Path, os.O_RDWR|os.O_CREATE, 0o600)
	} else {
		r.file, err = tempfile.Create("responses")
	}
	if err != nil {
		return err
	}
	r.offsets = map[[sha256.Size]byte]int64{}
	r.size = int64(len(responsesHeader))
	stored := bufio.NewReader(r.file)
	for header, _ := stored.ReadString('\n'); header == responsesHeader; {
		var head recordHead
		if binary.Read(stored, binary.BigEndian, &head) != nil {
			break
		}
		if _, err := stored.Discard(int(head.Length)); err != nil {
			break
		}
		r.offsets[head.Request] = r.size
		r.size += int64(binary.Size(head)) + int64(head.Length)
	}
	_, err = r.file.WriteAt([]byte(responsesHeader), 0)
	return errors.Join(err, r.file.Truncate(r.size))
}

// Close ends the use of the responses. Their file stays if it has a Path.
func (r *Responses) Close() error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.file == nil {
		return nil
	}
	closeFile := (*os.File).Close
	if r.Path == "" {
		closeFile = tempfile.Close
	}
	err := errors.Join(r.flush(), closeFile(r.file))
	r.file = nil
	return err
}

// Discard forgets the responses, those of an earlier process too.
func (r *Responses) Discard() error {
	if err := r.Close(); err != nil || r.Path == "" {
		return err
	}
	if err := os.Remove(r.Path); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}
