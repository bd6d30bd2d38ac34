# What the tests, linters and benchmarks need beyond Go. The product needs none of it.
channels: [conda-forge]
dependencies:
  - python=3.12
  - pip
  - numpy
  - scipy
  - matplotlib-base
  - golangci-lint
  - docker-compose
  - kustomize
  - gcc
  - gxx
  - gfortran
  - julia=1.12
  - mpich
  - mpi4py
  - multinest
  - pymultinest
