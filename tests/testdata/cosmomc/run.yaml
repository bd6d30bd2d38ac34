params: test.ini
likelihood:
  program:
    run: ./cosmomc {file}
    template: test.ini
    match: 'total logLike, chi-eq = (.{11})'
    returns: minus_lnL
    reject: ['parameter point rejected', 'chi-eq = \*{11}']
