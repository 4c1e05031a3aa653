package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"
)

// s3Bucket takes its address and keys from the standard AWS_* settings.
type s3Bucket struct {
	name, prefix string
	client       func() (*s3.Client, error)
}

const s3Timeout = 45 * time.Second

func newS3(location string) *s3Bucket {
	name, prefix, _ := strings.Cut(strings.TrimPrefix(location, "s3://"), "/")
	return &s3Bucket{name: name, prefix: prefix, client: sync.OnceValues(func() (*s3.Client, error) {
		settings, err := awsconfig.LoadDefaultConfig(context.Background(), awsconfig.WithDefaultRegion("us-east-1"))
		return s3.NewFromConfig(settings, func(o *s3.Options) {
			// Servers other than Amazon's seldom have a host name for each bucket, or its newer checksums.
			o.UsePathStyle = o.BaseEndpoint != nil
			o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
			o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		}), err
	})}
}

func (b *s3Bucket) call(key string, do func(ctx context.Context, client *s3.Client, fullKey string) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), s3Timeout)
	defer cancel()
	client, err := b.client()
	if err == nil {
		err = do(ctx, client, path.Join(b.prefix, key))
	}
	if _, missing := errors.AsType[*s3types.NoSuchKey](err); missing {
		err = fs.ErrNotExist
	}
	if err != nil {
		return fmt.Errorf("%s: %w", b.path(key), err)
	}
	return nil
}

func (b *s3Bucket) read(key string) (data []byte, err error) {
	err = b.call(key, func(ctx context.Context, client *s3.Client, key string) error {
		object, err := client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.name, Key: &key})
		if err != nil {
			return err
		}
		defer object.Body.Close()
		data, err = io.ReadAll(object.Body)
		return err
	})
	return data, err
}

func (b *s3Bucket) write(key string, data []byte) error {
	return b.call(key, func(ctx context.Context, client *s3.Client, key string) error {
		_, err := client.PutObject(ctx, &s3.PutObjectInput{Bucket: &b.name, Key: &key, Body: bytes.NewReader(data)})
		return err
	})
}

func (b *s3Bucket) writeInPlace(key string, data []byte) error { return b.write(key, data) }

func (b *s3Bucket) path(key string) string { return "s3://" + path.Join(b.name, b.prefix, key) }

func (b *s3Bucket) remove(key string) error {
	return b.call(key, func(ctx context.Context, client *s3.Client, key string) error {
		_, err := client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: &key})
		return err
	})
}

// list gives what follows the prefix in each key, up to the delimiter if there is one.
func (b *s3Bucket) list(prefix string, delimiter *string) (rests []string, err error) {
	err = b.call(prefix, func(ctx context.Context, client *s3.Client, prefix string) error {
		prefix = strings.TrimPrefix(prefix+"/", "/")
		for pages := s3.NewListObjectsV2Paginator(client,
			&s3.ListObjectsV2Input{Bucket: &b.name, Prefix: &prefix, Delimiter: delimiter}); pages.HasMorePages(); {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return err
			}
			for _, object := range page.Contents {
				rests = append(rests, strings.TrimPrefix(*object.Key, prefix))
			}
			for _, folder := range page.CommonPrefixes {
				rests = append(rests, path.Base(*folder.Prefix))
			}
		}
		return nil
	})
	return rests, err
}

func (b *s3Bucket) names(prefix string) ([]string, error) {
	names, err := b.list(prefix, aws.String("/"))
	slices.Sort(names)
	return slices.DeleteFunc(names, func(name string) bool { return name == "" || name[0] == '.' }), err
}

func (b *s3Bucket) removeAll(prefix string) error {
	rests, err := b.list(prefix, nil)
	var group errgroup.Group
	group.SetLimit(16)
	for _, rest := range rests {
		group.Go(func() error { return b.remove(path.Join(prefix, rest)) })
	}
	return errors.Join(err, group.Wait())
}
