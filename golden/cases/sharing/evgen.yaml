packages:
  - document: asyncapi.yaml
    out: .
    only: mirror
    tags: [public]
    shared:
      ../common: github.com/evgen-dev/evgen/golden/cases/common
    goTypes:
      clerk.yaml: github.com/evgen-dev/evgen/golden/cases/sharing/staff
