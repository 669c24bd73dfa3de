package main

import "path/filepath"

// againstOtherBuild compares each subject with the same job done by the -baseline program.
func againstOtherBuild(s scenario) scenario {
	original := s.contenders
	s.goal = goal{cost: 1}
	s.contenders = func(l *lab) (pairs []contender) {
		for _, ours := range original(l) {
			if ours.role != subject {
				continue
			}
			other := ours.as(baseline, "the baseline")
			other.rival = ours.name
			other.trial = func() trial { return l.withOtherBuild(ours.trial) }
			pairs = append(pairs, ours, other)
		}
		return pairs
	}
	return s
}

// withOtherBuild sets up a trial whose commands run the -baseline program.
func (l *lab) withOtherBuild(setUp func() trial) trial {
	ours := l.program(commandPackage)
	defer func() { l.programs[commandPackage] = ours }()
	other := get(filepath.Abs(l.baseline))
	l.programs[commandPackage] = other
	t := setUp()
	for _, cmd := range t.commands {
		// The Go API's rows name their own program, so they are compared with the other build's command.
		cmd.Path = other
	}
	return t
}

// growing compares our time on a job with our time on a tenth of it.
func growing(large, small job) job {
	return func(l *lab) []contender {
		return []contender{large(l)[0], small(l)[0].as(baseline, "a tenth of the input")}
	}
}

// throughLibrary compares a Go program's time on a job with the command's.
func throughLibrary(contenders job) job {
	return func(l *lab) []contender {
		command := contenders(l)[0]
		library := contender{name: us, trial: func() trial {
			t := command.trial()
			t.commands[0].Path = l.program("internal/bench/library")
			return t
		}}
		return []contender{library, command.as(baseline, "the command")}
	}
}
