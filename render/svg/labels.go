package svg

import (
	"image"
	"iter"
	"slices"
)

// labelGap is between a label and its edge.
const labelGap = 2

// clearLabels moves each label that something runs through to the first free
// place along its edge. ELK keeps room for labels, but not from the edges that
// it adds last: loops, and those that leave a box across the direction.
func (l *layout) clearLabels() {
	obstacles := slices.Concat(l.boxes, l.titles)
	for _, route := range l.routes {
		obstacles = slices.AppendSeq(obstacles, segments(route))
	}
	picture := image.Rect(0, 0, l.width, l.height)
	for i, label := range l.labels {
		if label.Empty() {
			continue
		}
		l.labels[i] = image.Rectangle{}
		isFree := func(place image.Rectangle) bool {
			return place.In(picture) && !slices.ContainsFunc(obstacles, place.Overlaps) && !slices.ContainsFunc(l.labels, place.Overlaps)
		}
		if !isFree(label) {
			for place := range placesAlong(l.routes[i], label.Size()) {
				if isFree(place) {
					label = place
					break
				}
			}
		}
		l.labels[i] = label
	}
}

// segments gives the area that each straight stretch of a route covers.
func segments(route []image.Point) iter.Seq[image.Rectangle] {
	return func(yield func(image.Rectangle) bool) {
		for i := 1; i < len(route); i++ {
			if !yield(image.Rectangle{Min: route[i-1], Max: route[i]}.Canon().Inset(-1)) {
				return
			}
		}
	}
}

// placesAlong gives the areas on either side of a route, from its start.
func placesAlong(route []image.Point, size image.Point) iter.Seq[image.Rectangle] {
	const step = 4
	return func(yield func(image.Rectangle) bool) {
		for segment := range segments(route) {
			first := segment.Min
			last := segment.Max
			advance := image.Pt(step, 0)
			sides := []image.Point{{-size.X / 2, -size.Y - labelGap}, {-size.X / 2, 2 + labelGap}}
			if segment.Dy() > segment.Dx() {
				advance = image.Pt(0, step)
				sides = []image.Point{{2 + labelGap, -size.Y / 2}, {-size.X - labelGap, -size.Y / 2}}
			}
			for at := first; at.X < last.X && at.Y < last.Y; at = at.Add(advance) {
				for _, side := range sides {
					if !yield(image.Rectangle{Max: size}.Add(at.Add(side))) {
						return
					}
				}
			}
		}
	}
}
