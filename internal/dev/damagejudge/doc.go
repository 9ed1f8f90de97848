// Package damagejudge holds only tests. They overwrite random parts of the debug sections of many builds with
// zeros, and hold every answer against that of the sound file: it must be the same, or come with an error.
//
// SEEDS=1-500 go test ./internal/dev/damagejudge makes a longer run.
package damagejudge
