package row

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
)

const (
	samplesInGroup = 3
	mostGroups     = 1000
)

// CauseOrphan is the [Problem.Cause] of a row whose parent is missing.
const CauseOrphan = "orphan"

// Group is the problems that one column has for one cause.
type Group struct {
	Count int64
	// Samples are the first few.
	Samples []Problem
}

// groupID tells a group from the others.
type groupID struct{ table, column, cause string }

func (p Problem) group() groupID { return groupID{p.Table, p.Column, p.Cause} }

// groupOf returns nil if a new group would be one too many.
func (ps *Problems) groupOf(p Problem) *Group {
	group := ps.byID[p.group()]
	if group == nil && len(ps.Groups) < mostGroups {
		if ps.byID == nil {
			ps.byID = map[groupID]*Group{}
		}
		group = new(Group)
		ps.byID[p.group()] = group
		ps.Groups = append(ps.Groups, group)
	}
	return group
}

func (ps *Problems) addToGroup(p Problem) {
	if group := ps.groupOf(p); group != nil {
		group.Count++
		if len(group.Samples) < samplesInGroup {
			group.Samples = append(group.Samples, p.abridged())
		}
	}
}

// AddMore counts further problems like one that has been added.
func (ps *Problems) AddMore(like Problem, count int64) {
	ps.Total += count
	if group := ps.byID[like.group()]; group != nil {
		group.Count += count
	}
}

// lines gives the samples, the count of the rest, and the way on.
func (g *Group) lines() []string {
	var lines []string
	for _, p := range g.Samples {
		lines = append(lines, p.Error())
	}
	if more := g.Count - int64(len(g.Samples)); more > 0 {
		lines = append(lines, fmt.Sprintf("  ... and %s more like these in %s", names.Number(more), g.subject()))
	}
	if remedy := g.Samples[0].Remedy; remedy != "" {
		lines = append(lines, "  "+remedy)
	}
	return lines
}

func (g *Group) subject() string {
	first := g.Samples[0]
	return strings.Trim(first.Table+"."+first.Column, ".")
}

// unlistedLines tells of the groups that List has no room for, and gives the remedies of the others.
func (ps *Problems) unlistedLines() (lines []string) {
	for _, group := range ps.Groups {
		first := group.Samples[0]
		if !slices.ContainsFunc(ps.List, func(p Problem) bool { return p.group() == first.group() }) {
			lines = append(lines, fmt.Sprintf("Among them, %s in %s, such as %s",
				names.Number(group.Count), group.subject(), first.Error()))
		}
		if first.Remedy != "" {
			lines = append(lines, group.subject()+": "+first.Remedy)
		}
	}
	return lines
}
