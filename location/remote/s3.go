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
	watch   *watch
	host    string
	options minio.Options
	bucket  string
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
	keys, err := s3Credentials(w, address)
	if err != nil {
		return nil, err
	}
	options := minio.Options{
		Creds: keys, Secure: server.Scheme != "http", Transport: w.transport(), MaxRetries: 3,
		Region: cmp.Or(query.Get("region"), os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
	}
	return &s3{watch: w, host: server.Host, options: options, bucket: address.Host}, nil
}

// s3Credentials gets the keys at once, since the library goes on anonymously if it finds none.
func s3Credentials(w *watch, address *url.URL) (*credentials.Credentials, error) {
	if address.Query().Get("credentials") == "none" {
		return credentials.NewStatic("", "", "", credentials.SignatureAnonymous), nil
	}
	client := &http.Client{Transport: w.transport()}
	provider, origin, err := s3Provider(client, address)
	if err != nil {
		return nil, err
	}
	keys := credentials.New(provider)
	value, err := keys.GetWithContext(&credentials.CredContext{Client: client})
	if err == nil && (value.AccessKeyID == "" || value.SecretAccessKey == "") {
		err = errors.New("the key's id or its secret is missing")
	}
	if err != nil {
		// Not wrapped: it is not the remote file that is missing.
		return nil, fmt.Errorf("no credentials from %s: %s; for a public bucket, add ?credentials=none to the URL", origin, err.Error())
	}
	return keys, nil
}

// s3Provider chooses the one place that the keys come from. That is a machine's metadata service only if the URL says so.
func s3Provider(client *http.Client, address *url.URL) (_ credentials.Provider, origin string, _ error) {
	kind := address.Query().Get("credentials")
	profile := address.Query().Get("profile")
	inEnvironment := cmp.Or(os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_ACCESS_KEY"),
		os.Getenv("AWS_SECRET_ACCESS_KEY"), os.Getenv("AWS_SECRET_KEY"))
	switch {
	case kind == "instance":
		return &credentials.IAM{Client: client}, "this machine's role", nil
	case kind != "":
		return nil, "", fmt.Errorf("credentials is instance or none, not %q", kind)
	case address.User != nil:
		secret, _ := address.User.Password()
		value := credentials.Value{AccessKeyID: address.User.Username(), SecretAccessKey: secret, SignerType: credentials.SignatureV4}
		return &credentials.Static{Value: value}, "the URL", nil
	case profile == "" && inEnvironment != "":
		return &credentials.EnvAWS{}, "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", nil
	default:
		name := cmp.Or(profile, os.Getenv("AWS_PROFILE"), "default")
		return &credentials.FileAWSCredentials{Profile: name}, fmt.Sprintf("the AWS profile %q", name), nil
	}
}

// do repeats a request in the bucket's own region, if the server says that it is another.
func (s *s3) do(request func(*minio.Client) error) error {
	attempt := func() error {
		client, err := minio.New(s.host, &s.options)
		if err != nil {
			return err
		}
		return request(client)
	}
	err := attempt()
	if refusal, ok := errors.AsType[minio.ErrorResponse](err); ok && refusal.Region != "" && refusal.Region != s.options.Region {
		s.options.Region = refusal.Region
		return attempt()
	}
	return err
}

func key(path string) string { return strings.TrimPrefix(path, "/") }

func (s *s3) open(path string) (body io.ReadCloser, err error) {
	var header http.Header
	err = s.do(func(client *minio.Client) (err error) {
		body, _, header, err = minio.Core{Client: client}.GetObject(s.watch.ctx, s.bucket, key(path), minio.GetObjectOptions{})
		return err
	})
	if err != nil {
		return nil, err
	}
	if header.Get("Content-Range") != "" {
		return nil, errors.New("the server answered with a part of the file")
	}
	return decoded(body, header, path)
}

func (s *s3) version(path string) (string, error) {
	var info minio.ObjectInfo
	err := s.do(func(client *minio.Client) (err error) {
		info, err = client.StatObject(s.watch.ctx, s.bucket, key(path), minio.StatObjectOptions{})
		return err
	})
	if minio.ToErrorResponse(err).StatusCode == http.StatusNotFound {
		return "", fs.ErrNotExist
	}
	return fmt.Sprint(info.ETag, " ", info.Size), err
}

func (s *s3) glob(pattern string) (paths []string, err error) {
	wild := strings.IndexAny(pattern, `*[?\`)
	options := minio.ListObjectsOptions{Prefix: key(pattern[:wild]), Recursive: strings.Contains(pattern[wild:], "/")}
	err = s.do(func(client *minio.Client) error {
		paths = nil
		for object := range client.ListObjectsIter(s.watch.ctx, s.bucket, options) {
			matches, err := path.Match(pattern, "/"+object.Key)
			if err = cmp.Or(object.Err, err); err != nil {
				return err
			}
			if matches && !strings.HasSuffix(object.Key, "/") {
				paths = append(paths, "/"+object.Key)
			}
		}
		return s.watch.ctx.Err()
	})
	return paths, err
}

func (s *s3) put(path string, content *os.File, size int64) error {
	// Not every server that speaks S3 understands a body signed in chunks.
	options := minio.PutObjectOptions{DisableContentSha256: true, SendContentMd5: true}
	return s.do(func(client *minio.Client) error {
		_, err := client.PutObject(s.watch.ctx, s.bucket, key(path), io.NewSectionReader(content, 0, size), size, options)
		return err
	})
}

func (s *s3) remove(path string) error {
	return s.do(func(client *minio.Client) error {
		return client.RemoveObject(s.watch.ctx, s.bucket, key(path), minio.RemoveObjectOptions{})
	})
}
