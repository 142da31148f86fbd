// Map and unmap, and shared virtual memory.
#include <unistd.h>

#include "fixture.h"

static void *map(cl_command_queue queue, cl_mem what, cl_map_flags flags, size_t bytes) {
  void *pointer = clEnqueueMapBuffer(queue, what, CL_TRUE, flags, 0, bytes, NO_LIST, NULL, NULL);
  require(pointer != NULL, "the buffer is mapped");
  return pointer;
}

static cl_kernel with_svm(const char *name, void *first, void *second) {
  cl_kernel made = kernel(program, name, NULL, NULL);
  OK(clSetKernelArgSVMPointer(made, 0, first));
  if (second != NULL) OK(clSetKernelArgSVMPointer(made, 1, second));
  return made;
}

static int *svm(cl_svm_mem_flags flags) {
  return clSVMAlloc(context, CL_MEM_READ_WRITE | flags, BYTES, 0);
}

static void finish_and_free(void *pointer) {
  OK(clFinish(a));
  OK(clFinish(b));
  clSVMFree(context, pointer);
}

CASE(mapped_for_writing) {
  void *pointer = map(a, x, CL_MAP_WRITE, 4);
  if (fixed) OK(clEnqueueUnmapMemObject(a, x, pointer, NO_LIST, NULL));
  copy(a, x, y, NO_LIST);  // error[mapped-access]
  if (!fixed) OK(clEnqueueUnmapMemObject(a, x, pointer, NO_LIST, NULL));
}

CASE(two_maps_for_writing) {
  void *low = map(a, x, CL_MAP_WRITE, HALF);
  size_t start = fixed ? HALF : HALF / 2;
  cl_map_flags how = CL_MAP_WRITE;
  void *p = clEnqueueMapBuffer(a, x, 1, how, start, 4, NO_LIST, 0, 0);  // error[mapped-access]
  OK(clEnqueueUnmapMemObject(a, x, p, NO_LIST, NULL));
  OK(clEnqueueUnmapMemObject(a, x, low, NO_LIST, NULL));
}

CASE(mapped_for_reading) {
  void *pointer = map(a, x, CL_MAP_READ, BYTES);
  copy(a, fixed ? x : y, fixed ? y : x, NO_LIST);  // error[mapped-access]
  OK(clEnqueueUnmapMemObject(a, x, pointer, NO_LIST, NULL));
}

CASE(mapped_sub_buffer) {
  cl_mem low = sub_buffer(x, 0, HALF);
  void *pointer = map(a, low, CL_MAP_WRITE_INVALIDATE_REGION, HALF);
  put(a, fixed ? sub_buffer(x, HALF, HALF) : x, NO_LIST);  // error[mapped-access]
  OK(clEnqueueUnmapMemObject(a, low, pointer, NO_LIST, NULL));
}

CASE(mapped_image) {
  cl_mem picture = image();
  size_t origin[3] = {0}, region[] = {4, 4, 1}, pitch;
  void *pointer = clEnqueueMapImage(a, picture, CL_TRUE, fixed ? CL_MAP_READ : CL_MAP_WRITE, origin,
                                    region, &pitch, NULL, NO_LIST, NULL, NULL);
  launch(a, kernel(program, "look", picture, y), NO_LIST);  // error[mapped-access]
  OK(clEnqueueUnmapMemObject(a, picture, pointer, NO_LIST, NULL));
}

CASE(map_before_it_is_written) {
  put(fixed ? b : a, x, NO_LIST);
  int *pointer = map(b, x, CL_MAP_READ, BYTES);  // error[race]
  require(!fixed || pointer[0] == 7, "a blocking map has mapped when it returns");
  OK(clFinish(a));
  OK(clEnqueueUnmapMemObject(b, x, pointer, NO_LIST, NULL));
}

CASE(unmap_is_a_command) {
  cl_event *unmapped = event_slot();
  OK(clEnqueueUnmapMemObject(a, x, map(a, x, CL_MAP_WRITE, BYTES), NO_LIST, unmapped));
  copy(b, x, y, fixed, fixed ? unmapped : NULL);  // error[race]
}

CASE(pinned_staging) {
  cl_mem pinned = buffer(CL_MEM_ALLOC_HOST_PTR, NULL);
  void *pointer = map(a, pinned, CL_MAP_WRITE, BYTES);
  OK(clEnqueueWriteBuffer(b, x, fixed, 0, BYTES, pointer, NO_LIST, NULL));
  OK(clEnqueueUnmapMemObject(a, pinned, pointer, NO_LIST, NULL));  // error[race]
  OK(clFinish(b));
}

CASE(svm_kernels) {
  int *shared = svm(0);
  cl_event made = launch(a, with_svm("put", shared, NULL), NO_LIST);
  OK(clEnqueueSVMMemcpy(b, CL_TRUE, host, shared + 8, 4, fixed, fixed ? &made : NULL,
                        NULL));  // error[race]
  finish_and_free(shared);
}

CASE(svm_ranges) {
  int *shared = svm(0), pattern = 1;
  OK(clEnqueueSVMMemFill(a, shared, &pattern, 4, HALF, NO_LIST, NULL));
  OK(clEnqueueSVMMemcpy(b, CL_FALSE, shared + COUNT / 2 - !fixed, host, 8, NO_LIST,
                        NULL));  // error[race]
  finish_and_free(shared);
}

CASE(svm_inner_pointer_is_a_guess) {
  int *shared = svm(0);
  launch(a, with_svm("put", shared, NULL), NO_LIST);
  launch(fixed ? a : b, with_svm("put", shared + COUNT / 2, NULL), NO_LIST);  // warning[race]
  finish_and_free(shared);
}

CASE(svm_reached_indirectly) {
  int *shared = svm(0);
  cl_kernel other_user = kernel(program, "put", y, NULL);
  OK(clSetKernelExecInfo(other_user, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof shared, &shared));
  launch(a, with_svm("put", shared, NULL), NO_LIST);
  launch(fixed ? a : b, other_user, NO_LIST);  // warning[race]
  finish_and_free(shared);
}

CASE(svm_mapped) {
  int *shared = svm(fixed ? CL_MEM_SVM_FINE_GRAIN_BUFFER : 0);
  OK(clEnqueueSVMMap(a, CL_TRUE, CL_MAP_WRITE, shared, BYTES, NO_LIST, NULL));
  launch(a, with_svm("put", shared, NULL), NO_LIST);  // error[mapped-access]
  OK(clEnqueueSVMUnmap(a, shared, NO_LIST, NULL));
  launch(a, with_svm("put", shared, NULL), NO_LIST);
  finish_and_free(shared);
}

// Keeps an early free from corrupting the heap, and is no order that OpenCL knows of. An idle
// driver would not show as much, since Weir may still be holding the kernel back.
static void wait_for_put(const volatile int *shared) {
  for (int i = 0; i < SIDE; i++) {
    while (shared[i] != 7) usleep(1000);
  }
}

CASE(svm_free_does_not_wait) {
  int *shared = svm(0);
  launch(a, with_svm("put", shared, NULL), NO_LIST);
  if (fixed) OK(clFinish(a));
  wait_for_put(shared);
  clSVMFree(context, shared);  // error[early-free]
}

CASE(svm_free_on_a_queue) {
  void *shared = svm(0);
  launch(a, with_svm("put", shared, NULL), NO_LIST);
  wait_for_put(shared);
  OK(clEnqueueSVMFree(fixed ? a : b, 1, &shared, NULL, NULL, NO_LIST, NULL));  // error[early-free]
}

CASE(svm_free_out_of_order) {
  void *shared = svm(0);
  cl_event made = launch(unordered, with_svm("put", shared, NULL), NO_LIST);
  wait_for_put(shared);
  OK(clEnqueueSVMFree(unordered, 1, &shared, NULL, NULL, fixed, fixed ? &made : NULL,
                      NULL));  // error[race]
}

static void CL_CALLBACK free_first(cl_command_queue queue, cl_uint count, void **pointers,
                                   void *data) {
  (void)queue, (void)count;
  clSVMFree(data, pointers[0]);
}

CASE(svm_freed_by_a_callback) {
  void *shared = svm(0);
  launch(a, with_svm("put", shared, NULL), NO_LIST);  // error[early-free]
  wait_for_put(shared);
  OK(clEnqueueSVMFree(fixed ? a : b, 1, &shared, free_first, context, NO_LIST, NULL));
  OK(clFinish(b));
}

CASE(svm_used_after_its_free) {
  int *shared = svm(0);
  cl_kernel reader = kernel(program, "copy", NULL, y);
  OK(clSetKernelArgSVMPointer(reader, 0, shared));
  if (!fixed) clSVMFree(context, shared);
  launch(a, reader, NO_LIST);  // error[use-after-free]
  if (fixed) finish_and_free(shared);
}
