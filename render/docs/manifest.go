package docs

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2/maybe"
)

const (
	manifestName    = ".schemactl-docs.json"
	manifestVersion = 1
)

// manifest maps each generated file to a hash of what was written.
type manifest struct {
	Version int               `json:"version"`
	Files   map[string]string `json:"files"`
}

// readManifest gives one without files if the folder has none.
func readManifest(dir string) (manifest, error) {
	var m manifest
	name := filepath.Join(dir, manifestName)
	content, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return m, nil
	} else if err != nil {
		return m, err
	}
	if err := json.Unmarshal(content, &m); err != nil {
		return m, fmt.Errorf("%s is damaged (%w); restore it, or delete it and generate the docs again", name, err)
	}
	if m.Version != manifestVersion {
		return m, fmt.Errorf("%s has version %d, and this schemactl knows version %d", name, m.Version, manifestVersion)
	}
	for file := range m.Files {
		if !fs.ValidPath(file) || !filepath.IsLocal(file) {
			return m, fmt.Errorf("%s lists %q, which is not within the folder; delete the manifest and generate the docs again", name, file)
		}
	}
	return m, nil
}

// write replaces the manifest in one step, so that it is never half written.
func (m manifest) write(dir string) error {
	content, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}
	return maybe.WriteFile(filepath.Join(dir, manifestName), append(content, '\n'), 0o666)
}

// hashOf ignores the line ends that Git gives a checkout on Windows.
func hashOf(content []byte) string {
	if bytes.IndexByte(content, '\r') >= 0 {
		content = bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))
	}
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:8])
}
