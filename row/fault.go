package row

// NewRowFault returns an Invalid value that condemns its whole row, such as a
// line with too many fields. Whatever drops columns or filters rows must still
// report it, since none of the row's values can be trusted.
func NewRowFault(text, reason string) Value {
	v := NewInvalid(text, reason)
	v.scale = 1
	return v
}

// IsRowFault reports whether the value came from [NewRowFault].
func (v Value) IsRowFault() bool { return v.kind == Invalid && v.scale == 1 }
