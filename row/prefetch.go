package row

const prefetchDepth = 4

// Prefetch reads r a few batches ahead on another goroutine, so that reading
// overlaps with whatever the caller does. Closing the result closes r.
func Prefetch(r Reader) Reader {
	p := &prefetcher{
		source: r,
		filled: make(chan *Batch, prefetchDepth),
		free:   make(chan *Batch, prefetchDepth),
		stop:   make(chan struct{}),
	}
	for range prefetchDepth {
		p.free <- new(Batch)
	}
	go p.fill()
	return p
}

type prefetcher struct {
	source       Reader
	filled, free chan *Batch
	stop         chan struct{}
	err          error // set before filled is closed
}

func (p *prefetcher) fill() {
	defer close(p.filled)
	for {
		select {
		case <-p.stop:
			return
		case batch := <-p.free:
			if p.err = p.source.Read(batch); p.err != nil {
				return
			}
			p.filled <- batch
		}
	}
}

func (p *prefetcher) Read(batch *Batch) error {
	next, ok := <-p.filled
	if !ok {
		return p.err
	}
	*batch, *next = *next, *batch
	p.free <- next
	return nil
}

func (p *prefetcher) Close() error {
	close(p.stop)
	for range p.filled {
		continue // the source must be idle before it is closed
	}
	return p.source.Close()
}
