package remote

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

type s3 struct {
	watch  *watch
	client *minio.Client
	bucket string
}

func newS3(w *watch, address *url.URL) (store, error) {
	query := address.Query()
	endpoint := cmp.Or(query.Get("endpoint"), os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "s3.amazonaws.com")
	if !strings.Contains(endpoint, "://") {
		endpoint = "https://" + endpoint
	}
	server, err := url.Parse(endpoint)
	if err != nil || strings.Trim(server.Path, "/") != "" {
		return nil, errors.New("the endpoint must be a URL with no path, such as https://s3.example.com")
	}
	provider, err := s3Credentials(w, address)
	if err != nil {
		return nil, err
	}
	client, err := minio.New(server.Host, &minio.Options{
		Creds: credentials.New(provider), Secure: server.Scheme != "http", Transport: w.transport(), MaxRetries: 3,
		Region: cmp.Or(query.Get("region"), os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
	})
	return &s3{w, client, address.Host}, err
}

// s3Credentials asks a machine's metadata service only if the URL says so.
func s3Credentials(w *watch, address *url.URL) (credentials.Provider, error) {
	kind, profile := address.Query().Get("credentials"), address.Query().Get("profile")
	secret, inURL := address.User.Password()
	switch {
	case kind == "instance":
		return &credentials.IAM{Client: &http.Client{Transport: w.transport()}}, nil
	case kind == "none":
		return &credentials.Static{Value: credentials.Value{SignerType: credentials.SignatureAnonymous}}, nil
	case kind != "":
		return nil, fmt.Errorf("credentials is instance or none, not %q", kind)
	case inURL:
		return &credentials.Static{Value: credentials.Value{AccessKeyID: address.User.Username(), SecretAccessKey: secret, SignerType: credentials.SignatureV4}}, nil
	case profile != "":
		return &credentials.FileAWSCredentials{Profile: profile}, nil
	default:
		return &credentials.Chain{Providers: []credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}}}, nil
	}
}

func key(path string) string { return strings.TrimPrefix(path, "/") }

func (s *s3) open(path string) (io.ReadCloser, error) {
	body, _, _, err := minio.Core{Client: s.client}.GetObject(s.watch.ctx, s.bucket, key(path), minio.GetObjectOptions{})
	return body, err
}

func (s *s3) version(path string) (string, error) {
	info, err := s.client.StatObject(s.watch.ctx, s.bucket, key(path), minio.StatObjectOptions{})
	if minio.ToErrorResponse(err).StatusCode == http.StatusNotFound {
		return "", fs.ErrNotExist
	}
	return fmt.Sprint(info.ETag, " ", info.Size), err
}

func (s *s3) glob(pattern string) (paths []string, _ error) {
	wild := strings.IndexAny(pattern, `*[?\`)
	options := minio.ListObjectsOptions{Prefix: key(pattern[:wild]), Recursive: strings.Contains(pattern[wild:], "/")}
	for object := range s.client.ListObjectsIter(s.watch.ctx, s.bucket, options) {
		matches, err := path.Match(pattern, "/"+object.Key)
		if err = cmp.Or(object.Err, err); err != nil {
			return nil, err
		}
		if matches && !strings.HasSuffix(object.Key, "/") {
			paths = append(paths, "/"+object.Key)
		}
	}
	return paths, s.watch.ctx.Err()
}

func (s *s3) put(path string, content io.Reader, size int64) error {
	// Not every server that speaks S3 understands a body signed in chunks.
	options := minio.PutObjectOptions{DisableContentSha256: true, SendContentMd5: true}
	_, err := s.client.PutObject(s.watch.ctx, s.bucket, key(path), content, size, options)
	return err
}

func (s *s3) remove(path string) error {
	return s.client.RemoveObject(s.watch.ctx, s.bucket, key(path), minio.RemoveObjectOptions{})
}
