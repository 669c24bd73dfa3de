package input

import "io"

const (
	aheadChunk  = 256 << 10
	aheadChunks = 3
)

// An aheadReader inflates on another goroutine, since that takes as long as the
// parsing. It starts only after the first chunk, as many passes want no more.
type aheadReader struct {
	io.ReadCloser
	direct       int
	filled, free chan []byte
	chunk, rest  []byte
	// err is set before filled is closed.
	err error
}

func (r *aheadReader) Read(to []byte) (int, error) {
	if r.direct < aheadChunk {
		n, err := r.ReadCloser.Read(to)
		if err == nil {
			r.direct += n
		}
		return n, err
	}
	if r.filled == nil {
		r.filled, r.free = make(chan []byte, aheadChunks), make(chan []byte, aheadChunks)
		for range aheadChunks {
			r.free <- make([]byte, aheadChunk)
		}
		go r.fill()
	}
	for ; len(r.rest) == 0; r.rest = r.chunk {
		if r.chunk != nil {
			r.free <- r.chunk[:aheadChunk]
		}
		if r.chunk = <-r.filled; r.chunk == nil {
			return 0, r.err
		}
	}
	n := copy(to, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

func (r *aheadReader) fill() {
	defer close(r.filled)
	for chunk := range r.free {
		size := 0
		for size < len(chunk) && r.err == nil {
			var n int
			n, r.err = r.ReadCloser.Read(chunk[size:])
			size += n
		}
		r.filled <- chunk[:size]
		if r.err != nil {
			return
		}
	}
}

func (r *aheadReader) Close() error {
	if r.free != nil {
		close(r.free)
		for range r.filled {
			continue // the source must be idle before it is closed
		}
		r.free, r.chunk = nil, nil
	}
	return r.ReadCloser.Close()
}
