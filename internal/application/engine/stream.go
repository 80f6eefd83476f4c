package engine

import (
	"errors"
	"io"
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/secret"
)

// readStream serves domain.RunScope.ReadStream.
func (r *execution) readStream(stream run.Stream) (string, error) {
	if stream.Log == "" {
		return string(stream.Text), nil
	}
	if stream.Size > run.MaxOutput {
		return "", domain.Errorf(domain.ExecutionFailed, "the output has %d bytes, and at most %d MiB can be used as a value; read the file that OutputPath or StderrPath names",
			stream.Size, run.MaxOutput>>20)
	}
	log, err := r.Journal.OpenLog(r.info.ID, stream.Log)
	if err != nil {
		return "", err
	}
	defer log.Close()
	var text strings.Builder
	text.Grow(int(stream.Size))
	if _, err := io.Copy(&text, log); err != nil {
		return "", domain.Classify(err, domain.SystemFault)
	}
	if int64(text.Len()) != stream.Size && len(stream.Secrets) == 0 {
		return "", domain.Errorf(domain.SystemFault, "%s is damaged: it has %d of %d bytes", r.Journal.LogPath(r.info.ID, stream.Log), text.Len(), stream.Size)
	}
	if len(stream.Secrets) == 0 {
		return text.String(), nil
	}
	return r.secrets.Load().Reveal(text.String(), func(string) {}), nil
}

// streamPath serves domain.RunScope.StreamPath. No file may hold a secret and no step may get a mask,
// so a stream with a secret has no path.
func (r *execution) streamPath(stream run.Stream) (string, error) {
	whole := io.Reader(strings.NewReader(string(stream.Text)))
	if stream.Log == "" {
		masker := r.secrets.Load().Masker()
		masker.Next([]byte(stream.Text))
		masker.Flush()
		stream.Secrets = masker.Found
	}
	if i := slices.IndexFunc(stream.Secrets, func(name string) bool { return name != "" }); i >= 0 {
		return "", domain.Errorf(domain.ExecutionFailed, "the output holds the secret %s, which awf does not write to disk; use Output, or let the command write a file itself", stream.Secrets[i])
	}
	if stream.Log != "" {
		if len(stream.Secrets) == 0 {
			return r.Journal.LogPath(r.info.ID, stream.Log), nil
		}
		log, err := r.Journal.OpenLog(r.info.ID, stream.Log)
		if err != nil {
			return "", err
		}
		defer log.Close()
		whole = secret.Unescaped(log)
	}
	name, file, err := r.log.CreateLog()
	if err != nil {
		return "", err
	}
	_, err = io.Copy(file, whole)
	return r.Journal.LogPath(r.info.ID, name), errors.Join(err, file.Close())
}
