package bundle

import (
	"archive/zip"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"
)

// zipEpoch is the earliest time that a zip can hold.
var zipEpoch = time.Date(1980, time.January, 1, 0, 0, 0, 0, time.UTC)

// Zip writes the named files to path. Times and modes are fixed, so only names and contents shape the result.
func Zip(path string, files fs.FS, names ...string) (err error) {
	out, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, out.Close()) }()
	archive := zip.NewWriter(out)
	for _, name := range names {
		if err := add(archive, files, name); err != nil {
			return err
		}
	}
	return archive.Close()
}

func add(archive *zip.Writer, files fs.FS, name string) error {
	in, err := files.Open(name)
	if err != nil {
		return err
	}
	defer in.Close()
	header := zip.FileHeader{Name: name, Method: zip.Deflate, Modified: zipEpoch}
	header.SetMode(0o755)
	entry, err := archive.CreateHeader(&header)
	if err != nil {
		return err
	}
	_, err = io.Copy(entry, in)
	return err
}
