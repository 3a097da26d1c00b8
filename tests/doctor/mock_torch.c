int ncclAllReduce(void);
int ncclCommRegister(void);

int train(void) { return ncclCommRegister() + ncclAllReduce(); }
