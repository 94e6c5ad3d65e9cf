.PHONY: build test demo

build:
	go build -o bin/limitrig ./cmd/limitrig

test:
	go test ./...

demo: build
	sh cmd/demo.sh
