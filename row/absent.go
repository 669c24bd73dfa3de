package row

// Absent returns the NULL that stands for a column which a row's own file lacks,
// among files that have it. Unlike a blank cell, it erases no stored value.
func Absent() Value { return Value{scale: 1} }

// IsAbsent reports whether the value came from [Absent].
func (v Value) IsAbsent() bool { return v.kind == Null && v.scale == 1 }
