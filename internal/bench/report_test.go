package main

import (
	"errors"
	"slices"
	"testing"
	"time"
)

func TestRatioIsAgainstTheFastestThatWasRight(t *testing.T) {
	took := func(role role, err error, seconds ...time.Duration) result {
		for i := range seconds {
			seconds[i] *= time.Second
		}
		return result{contender: contender{role: role}, times: seconds, peak: 200e6, err: err}
	}
	ours := took(subject, nil, 9, 1, 2)
	peers := []result{took(peer, nil, 20), took(peer, nil, 5, 7), took(peer, errors.New("wrong result"), 1)}
	for _, test := range []struct {
		goal   goal
		others []result
		want   []string
	}{
		{goal{faster: 3}, peers, []string{"3.00x as fast", "3x as fast: met"}},
		{goal{faster: 3.1}, peers, []string{"3.00x as fast", "3.1x as fast: **missed**"}},
		{goal{faster: 3, megabytes: 150}, peers, []string{"3.00x as fast", "3x as fast, under 150 MB: **missed**"}},
		{goal{faster: 3}, peers[2:], []string{"", "3x as fast: not measured"}},
		{goal{cost: 1.3}, []result{took(baseline, nil, 1)}, []string{"2.00x as long", "at most 1.3x as long: **missed**"}},
	} {
		o := outcome{scenario: scenario{goal: test.goal}, results: append([]result{ours}, test.others...)}
		if got := o.cells(ours)[4:]; !slices.Equal(got, test.want) {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}
