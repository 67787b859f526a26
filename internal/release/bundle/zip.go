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
func Zip(path string, files fs.FS, names ...string) error { return writeZip(path, nil, files, names) }

// ZipWith writes to path the entries of the zip at base, and after them the named files.
func ZipWith(path, base string, files fs.FS, names ...string) error {
	existing, err := zip.OpenReader(base)
	if err != nil {
		return err
	}
	defer existing.Close()
	return writeZip(path, existing.File, files, names)
}

func writeZip(path string, entries []*zip.File, files fs.FS, names []string) (err error) {
	out, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, out.Close()) }()
	archive := zip.NewWriter(out)
	for _, entry := range entries {
		if err := archive.Copy(entry); err != nil {
			return err
		}
	}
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
