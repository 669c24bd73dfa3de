package formula

import "testing"

func TestFormulasFollowARemoval(t *testing.T) {
	r := &Removal{Sheet: "it's", Lines: []int64{2, 5, 6}, Columns: []int{3}}
	for formula, want := range map[string]string{
		`SUM(A2:A9) + $D$7`:               `SUM(A2:A6) + $C$4`,
		`SUM(A3:B6 B1:B4)`:                `SUM(A2:B3 B1:B3)`,
		`SUM($D:$E, 3:$7, C1:D1)`:         `SUM($C:$D, 2:$4, C1:C1)`,
		`'it''s'!D$9&other!D9&'a b'!D9`:   `'it''s'!C$6&other!D9&'a b'!D9`,
		`IF(D9, "D9 ""D9", LOG10(D9))`:    `IF(C6, "D9 ""D9", LOG10(C6))`,
		`D9_rate+my.D9+Stock[D9]+[1]x!D9`: `D9_rate+my.D9+Stock[D9]+[1]x!D9`,
		`SUM({1,2;3,4})*1E5*1.5E10`:       `SUM({1,2;3,4})*1E5*1.5E10`,
		`A5+1`:                            "loses A5",
		`SUM(A5:B6)`:                      "loses A5:B6",
		`SUM(C:C)`:                        "loses C:C",
	} {
		got, lost := r.Follow("it's", formula)
		if lost != "" {
			got = "loses " + lost
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", formula, got, want)
		}
	}
}
