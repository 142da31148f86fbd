// Python's global interpreter lock. An operator's task runs Python code, so a thread that waits for
// one must not keep that lock. PyTorch calls some of CUDA's waiting functions with it held.
#include "preload.h"

// Python's own functions. They are NULL in any other process.
#define PYTHON __attribute__((weak, visibility("default")))
PYTHON int Py_IsInitialized(void);
PYTHON int PyGILState_Check(void);
PYTHON void *PyEval_SaveThread(void);
PYTHON void PyEval_RestoreThread(void *state);

void *release_interpreter(void) {
  return Py_IsInitialized && Py_IsInitialized() && PyGILState_Check() ? PyEval_SaveThread() : NULL;
}

void reacquire_interpreter(void *state) { PyEval_RestoreThread(state); }
