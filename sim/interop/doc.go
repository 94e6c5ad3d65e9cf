// Package interop holds only tests, of other people's limiters and headers. Those
// behind the build tag interop run the built command against real limiters on
// loopback; "make interop" builds what they need and runs them. The module in
// limiters/ serves the limiters that are libraries.
package interop
