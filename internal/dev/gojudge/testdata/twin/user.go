//go:build noc

package main

import "os/user" // which calls C

func init() { user.Current() }
