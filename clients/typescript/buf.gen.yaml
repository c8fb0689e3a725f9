version: v2
clean: true
inputs:
  - directory: ../../proto
    exclude_paths: [../../proto/interlog/v1/admin.proto, ../../proto/interlog/v1/notices.proto]
plugins:
  - local: protoc-gen-es
    out: src/gen
    opt: [target=ts, import_extension=js]
  - local: [node, tools/protoc-gen-types.js]
    out: src/gen
    opt: [target=ts]
    strategy: all
