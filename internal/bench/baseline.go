package main

// growing compares our time on a job with our time on a tenth of it.
func growing(large, small func(*lab) []contender) func(*lab) []contender {
	return func(l *lab) []contender {
		return []contender{large(l)[0], small(l)[0].as(baseline, "a tenth of the input")}
	}
}

// throughLibrary compares a Go program's time on a job with the command's.
func throughLibrary(job func(*lab) []contender) func(*lab) []contender {
	return func(l *lab) []contender {
		command := job(l)[0]
		library := contender{name: us, trial: func() trial {
			t := command.trial()
			t.commands[0].Path = l.program("internal/bench/library")
			return t
		}}
		return []contender{library, command.as(baseline, "the command")}
	}
}
