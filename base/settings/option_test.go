package settings_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"github.com/schemactl/schemactl/base/settings"
)

type pair struct {
	Old string `setting:"key"`
	New string `setting:"short,required"`
}

type library struct {
	Mode     string              `enum:"upsert,mirror" help:"The <MODE>."`
	Keys     map[string][]string `flag:"key" for:"load" help:"Keys."`
	Renames  []pair              `name:"rename" for:"-diff" help:"Renames."`
	Null     []string            `name:"nulls" flag:"null" help:"Nulls."`
	Decimal  string              `help:"The mark: point or comma."`
	OnlyDiff bool                `for:"diff" help:"Not for a load."`
	GoOnly   int
}

type load struct {
	Library    library `options:"load"`
	AllowEmpty bool
	Implied    *bool
	Wait       time.Duration `needs:"allow_empty"`
}

func fromYAML(t *testing.T, text string) (load, []settings.Problem) {
	t.Helper()
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		t.Fatal(err)
	}
	var decoder settings.Decoder
	filled := decoder.Fill(document.Content[0], "load", load{}).(load)
	return filled, decoder.Problems
}

func TestFlagsAndSettingsGiveTheSameValue(t *testing.T) {
	var fromFlags load
	byFlag := map[string]settings.Option{}
	for _, option := range settings.Options(&fromFlags) {
		byFlag[option.Flag] = option
	}
	for _, flag := range []string{
		"mode mirror", "key t=a,b", "key u=c", "rename t.x=y", "null NA", "null a,b", "allow-empty true", "implied false", "wait 2s",
	} {
		name, value, _ := strings.Cut(flag, " ")
		if err := byFlag[name].Set(value); err != nil {
			t.Fatal(flag, err)
		}
	}
	fromFile, problems := fromYAML(t, `{mode: mirror, keys: {t: [a, b], u: c}, rename: {t.x: y}, nulls: [NA, "a,b"],
		allow_empty: true, implied: false, wait: 2s}`)
	if diff := cmp.Diff(fromFile, fromFlags); diff != "" || problems != nil || len(fromFlags.Library.Keys) != 2 {
		t.Error(diff, problems)
	}
	for _, flag := range []string{"mode mirorr", "key t", "rename =y", "wait soon", "allow-empty perhaps"} {
		name, value, _ := strings.Cut(flag, " ")
		if err := byFlag[name].Set(value); err == nil {
			t.Errorf("--%s was accepted", flag)
		}
	}
}

func TestSettingsThatWouldDoNothingAreRefused(t *testing.T) {
	for _, text := range []string{"only_diff: true", "go_only: 1", "wait: 2s"} {
		if _, problems := fromYAML(t, text); len(problems) != 1 {
			t.Errorf("%s: %v", text, problems)
		}
	}
}

func TestRespell(t *testing.T) {
	for message, want := range map[string]string{
		"pass --allow-empty if that is meant":              "pass `allow_empty: true` if that is meant",
		"use --key t=COLUMN, --key t=a,b or --mode mirror": "use `keys: {t: COLUMN}`, `keys: {t: [a,b]}` or `mode: mirror`",
		"use --decimal point or --decimal comma.":          "use `decimal: point` or `decimal: comma`.",
		`--mode is wrong (--null "N A"); see --null`:       "`mode` is wrong (`nulls: \"N A\"`); see `nulls`",
		`"a --mode b" in a--mode, or run --resume`:         `"a --mode b" in a--mode, or run --resume`,
	} {
		if got := settings.Respell(message, settings.Options(load{})); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func FuzzRespell(f *testing.F) {
	f.Add(`use --key t=a,b or "--mode`)
	f.Fuzz(func(t *testing.T, message string) {
		settings.Respell(message, settings.Options(load{}))
		if got := settings.Respell(message, nil); got != message {
			t.Errorf("%q became %q", message, got)
		}
	})
}
