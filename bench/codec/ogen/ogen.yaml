parser:
  allow_remote: true # for the file in the folder above
generator:
  features: {disable_all: true}
