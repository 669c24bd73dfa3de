package location

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
)

const (
	gitPrefix  = "git:"
	lfsPointer = "version https://git-lfs.github.com/spec/"
)

// committed is a file or a folder as it was at a commit.
type committed struct {
	ref string
	// path is relative to dir, and has slashes.
	path, dir string
}

func parseCommitted(location, dir string) (*committed, error) {
	ref, file, _ := strings.Cut(strings.TrimPrefix(location, gitPrefix), ":")
	if ref == "" || file == "" || strings.HasPrefix(ref, "-") || filepath.IsAbs(file) {
		return nil, fmt.Errorf("%s: write git:REF:PATH with a relative path, as in git:HEAD:schema/", Shown(location))
	}
	return &committed{ref: ref, path: filepath.ToSlash(file), dir: dir}, nil
}

func (c *committed) git(ctx context.Context, input string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", append([]string{"--literal-pathspecs"}, args...)...)
	cmd.Dir = c.dir
	cmd.Stdin = strings.NewReader(input)
	return cmd
}

func (c *committed) output(ctx context.Context, args ...string) (string, error) {
	text, err := c.git(ctx, "", args...).Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return "", fmt.Errorf("git: %s", bytes.TrimSpace(failed.Stderr))
	}
	return string(text), err
}

// commit returns the hash that the ref stands for now.
func (c *committed) commit(ctx context.Context) (string, error) {
	hash, err := c.output(ctx, "rev-parse", "--verify", c.ref+"^{commit}")
	if err != nil {
		return "", fmt.Errorf("there is no commit %s here (%w); a shallow clone may have to fetch it", c.ref, err)
	}
	return strings.TrimSpace(hash), nil
}

// blob is one file of a commit. Its path starts at the top of the repository.
type blob struct{ mode, hash, path string }

// blobs lists the files that reading the path may need, and returns that path from the top of the repository.
func (c *committed) blobs(ctx context.Context) (_ []blob, full string, _ error) {
	commit, err := c.commit(ctx)
	if err != nil {
		return nil, "", err
	}
	prefix, err := c.output(ctx, "rev-parse", "--show-prefix")
	if err != nil {
		return nil, "", err
	}
	full = path.Join(strings.TrimSuffix(prefix, "\n"), c.path)
	if !filepath.IsLocal(full) {
		return nil, "", errors.New("the path is outside the repository")
	}
	listing, err := c.output(ctx, "ls-tree", "-r", "-z", "--full-tree", commit, "--", path.Dir(full))
	if err != nil {
		return nil, "", err
	}
	var blobs []blob
	for entry := range strings.SplitSeq(strings.TrimSuffix(listing, "\x00"), "\x00") {
		about, name, _ := strings.Cut(entry, "\t")
		if fields := strings.Fields(about); len(fields) == 3 && isNeededFor(full, name) {
			blobs = append(blobs, blob{mode: fields[0], hash: fields[2], path: name})
		}
	}
	return blobs, full, nil
}

// isNeededFor takes all in a folder, the schema that stands beside a table's file, and whatever SQL may include.
func isNeededFor(wanted, name string) bool {
	stem, _, _ := strings.Cut(path.Base(wanted), ".")
	return name == wanted || wanted == "." || strings.HasPrefix(name, wanted+"/") ||
		strings.HasPrefix(name, path.Join(path.Dir(wanted), stem)+".__") ||
		strings.EqualFold(path.Ext(wanted), ".sql") && strings.EqualFold(path.Ext(name), ".sql")
}

// copyTo writes the files under a folder, and returns the path there. That does not exist if the commit lacks it.
func (c *committed) copyTo(ctx context.Context, folder string) (string, error) {
	blobs, full, err := c.blobs(ctx)
	if err != nil {
		return "", err
	}
	var files []blob
	var hashes strings.Builder
	for _, b := range blobs {
		if isFile := strings.HasPrefix(b.mode, "100"); isFile && filepath.IsLocal(b.path) {
			files = append(files, b)
			fmt.Fprintln(&hashes, b.hash)
		} else if b.path == full || strings.HasPrefix(b.path, full+"/") || full == "." {
			return "", fmt.Errorf("%s is a link or a submodule, which cannot be read from a commit; check that commit out", b.path)
		}
	}
	cmd := c.git(ctx, hashes.String(), "cat-file", "--batch")
	output, err := cmd.StdoutPipe()
	if err != nil {
		return "", err
	}
	if err := cmd.Start(); err != nil {
		return "", err
	}
	if err := writeBlobs(bufio.NewReader(output), files, folder); err != nil {
		_ = cmd.Process.Kill() // it may be waiting to be read
		_ = cmd.Wait()
		return "", err
	}
	local := filepath.Join(folder, full)
	if strings.HasSuffix(c.path, "/") {
		local += "/"
	}
	return local, cmd.Wait()
}

// writeBlobs reads what `git cat-file --batch` prints: for each a line with its size, its bytes, and a line end.
func writeBlobs(from *bufio.Reader, blobs []blob, folder string) error {
	for _, b := range blobs {
		var hash string
		var size int64
		header, _ := from.ReadString('\n')
		if _, err := fmt.Sscanf(header, "%s blob %d", &hash, &size); err != nil {
			return fmt.Errorf("git cannot give %s: %q", b.path, header)
		}
		if start, _ := from.Peek(int(min(size, int64(len(lfsPointer))))); string(start) == lfsPointer {
			return fmt.Errorf("%s is kept in Git LFS, which cannot be read from a commit; check that commit out", b.path)
		}
		name := filepath.Join(folder, b.path)
		if err := os.MkdirAll(filepath.Dir(name), fs.ModePerm); err != nil {
			return err
		}
		file, err := os.Create(name)
		if err != nil {
			return err
		}
		_, err = io.CopyN(file, from, size)
		_, endErr := from.Discard(1)
		if err := errors.Join(err, endErr, file.Close()); err != nil {
			return err
		}
	}
	return nil
}
