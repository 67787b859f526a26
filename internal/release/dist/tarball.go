package dist

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"time"
)

// writeTarball packs a program and its documents, without folders. Times and owners are fixed, so only names and contents shape the result.
func writeTarball(path, program string, documents ...string) error {
	out, err := os.Create(path)
	if err != nil {
		return err
	}
	compressed := gzip.NewWriter(out)
	archive := tar.NewWriter(compressed)
	err = addFile(archive, program, 0o755)
	for _, document := range documents {
		err = errors.Join(err, addFile(archive, document, 0o644))
	}
	return errors.Join(err, archive.Close(), compressed.Close(), out.Close())
}

func addFile(archive *tar.Writer, path string, mode int64) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	// GNU tar warns of a time that is not after 1970.
	modified := time.Date(1980, time.January, 1, 0, 0, 0, 0, time.UTC)
	if err := archive.WriteHeader(&tar.Header{Name: filepath.Base(path), Mode: mode, Size: int64(len(content)), ModTime: modified}); err != nil {
		return err
	}
	_, err = archive.Write(content)
	return err
}
