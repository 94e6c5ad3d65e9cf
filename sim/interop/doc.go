// Package interop runs the built command against real limiters on loopback. It
// holds only tests, behind the build tag interop; "make interop" builds what they
// need and runs them. The module in limiters/ serves the limiters that are libraries.
package interop
