package names

import (
	"strings"
	"unicode"
)

// Words splits a name at its punctuation and its changes of case, and returns the
// words in lower case: CustomerID and "customer id" both give customer and id.
func Words(name string) []string {
	var words []string
	isSeparator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !unicode.IsMark(r) }
	for field := range strings.FieldsFuncSeq(name, isSeparator) {
		letters := []rune(field)
		start := 0
		for at := 1; at < len(letters); at++ {
			if startsWord(letters, at) {
				words = append(words, strings.ToLower(string(letters[start:at])))
				start = at
			}
		}
		words = append(words, strings.ToLower(string(letters[start:])))
	}
	return words
}

func startsWord(letters []rune, at int) bool {
	isLower := func(i int) bool { return i < len(letters) && unicode.IsLower(letters[i]) }
	switch {
	case !unicode.IsUpper(letters[at]):
		return false
	case isLower(at - 1):
		return true
	default:
		// The last capital of HTTPServer starts a word, but that of UserIDs does not.
		isPlural := isLower(at+1) && letters[at+1] == 's' && !isLower(at+2)
		return isLower(at+1) && !isPlural || unicode.IsDigit(letters[at-1]) && at > 1 && isLower(at-2)
	}
}

// Singular returns the singular of an English noun in lower case, by its ending.
func Singular(word string) string {
	switch word {
	case "people":
		return "person"
	case "children":
		return "child"
	case "movies", "cookies", "warehouses", "houses", "causes", "caches", "niches":
		return strings.TrimSuffix(word, "s")
	case "series", "species", "news":
		return word
	}
	for _, rule := range []struct{ plural, singular string }{
		{"ies", "y"}, {"sses", "ss"}, {"uses", "us"}, {"ches", "ch"}, {"shes", "sh"}, {"xes", "x"},
		{"ss", "ss"}, {"us", "us"}, {"is", "is"}, {"s", ""},
	} {
		if stem, found := strings.CutSuffix(word, rule.plural); found && stem != "" {
			return stem + rule.singular
		}
	}
	return word
}
