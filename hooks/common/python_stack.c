// Records Python frames, since a Python program's native frames do not identify its lines. This
// uses public functions of CPython 3.9 and later, found in the process, and needs no header.
#include "hook.h"

#include <dlfcn.h>

static struct {
  int (*Py_IsInitialized)(void);
  void *(*PyGILState_GetThisThreadState)(void);
  int (*PyGILState_Ensure)(void);
  void (*PyGILState_Release)(int);
  void (*PyErr_Fetch)(void **, void **, void **);
  void (*PyErr_Restore)(void *, void *, void *);
  void *(*PyThreadState_GetFrame)(void *);
  void *(*PyFrame_GetBack)(void *);
  void *(*PyFrame_GetCode)(void *);
  int (*PyFrame_GetLineNumber)(void *);
  void *(*PyObject_GetAttrString)(void *, const char *);
  const char *(*PyUnicode_AsUTF8AndSize)(void *, void *);
  void (*Py_DecRef)(void *);
} python;

static bool present;

#define FIND(name) (*(void **)&python.name = dlsym(RTLD_DEFAULT, #name))

void python_stack_start(void) {
  present = hook.python_binding != NULL && FIND(Py_IsInitialized) &&
            FIND(PyGILState_GetThisThreadState) && FIND(PyGILState_Ensure) &&
            FIND(PyGILState_Release) && FIND(PyErr_Fetch) && FIND(PyErr_Restore) &&
            FIND(PyThreadState_GetFrame) && FIND(PyFrame_GetBack) && FIND(PyFrame_GetCode) &&
            FIND(PyFrame_GetLineNumber) && FIND(PyObject_GetAttrString) &&
            FIND(PyUnicode_AsUTF8AndSize) && FIND(Py_DecRef);
  dlerror();
}

static void record_frame(struct record *record, void *frame) {
  void *code = python.PyFrame_GetCode(frame);
  void *name = python.PyObject_GetAttrString(code, "co_filename");
  record_text(record, name == NULL ? NULL : python.PyUnicode_AsUTF8AndSize(name, NULL));
  record_word(record, (word)python.PyFrame_GetLineNumber(frame));
  python.Py_DecRef(name);
  python.Py_DecRef(code);
}

void python_stack_record(struct record *record, void *const *frames, int count, int max_frames) {
  if (!present || !python.Py_IsInitialized()) return;
  void *thread = python.PyGILState_GetThisThreadState();
  // Frames can be read only with the interpreter's lock. Waiting for it is safe only if the caller
  // holds no lock of its own, which is known only of the binding that the hook names.
  if (thread == NULL || !call_stack_is_from(hook.python_binding, frames, count)) return;
  int lock = python.PyGILState_Ensure();
  // A release may come while an exception is propagating.
  void *type, *value, *traceback;
  python.PyErr_Fetch(&type, &value, &traceback);
  void *frame = python.PyThreadState_GetFrame(thread);
  for (int i = 0; i < max_frames && frame != NULL; i++) {
    record_frame(record, frame);
    void *back = python.PyFrame_GetBack(frame);
    python.Py_DecRef(frame);
    frame = back;
  }
  python.Py_DecRef(frame);
  python.PyErr_Restore(type, value, traceback);
  python.PyGILState_Release(lock);
}
