// Buffers, sub-buffers, images and host memory.
#include "fixture.h"

static const size_t ZERO[3] = {0, 0, 0};

CASE(sub_buffers) {
  put(a, sub_buffer(x, 0, HALF), NO_LIST);
  put(b, sub_buffer(x, fixed ? HALF : HALF / 2, HALF), NO_LIST);  // error[race]
}

CASE(sub_buffer_and_parent) {
  int pattern = 1;
  put(a, sub_buffer(x, HALF, HALF), NO_LIST);
  OK(clEnqueueFillBuffer(b, x, &pattern, 4, 0, HALF + (fixed ? 0 : 4), NO_LIST,
                         NULL));  // error[race]
}

CASE(copied_ranges) {
  OK(clEnqueueCopyBuffer(a, y, x, 8, 100, 100, NO_LIST, NULL));
  OK(clEnqueueCopyBuffer(b, x, z, fixed ? 200 : 199, 8, 100, NO_LIST, NULL));  // error[race]
}

CASE(read_before_it_is_written) {
  cl_event made = put(a, x, NO_LIST);
  OK(clEnqueueReadBuffer(b, x, CL_TRUE, 0, 4, host, fixed, fixed ? &made : NULL,
                         NULL));  // error[race]
  require(!fixed || host[0] == 7, "a blocking read has read when it returns");
}

CASE(host_range_in_flight) {
  OK(clEnqueueReadBuffer(a, x, fixed, 0, BYTES, host, NO_LIST, NULL));
  OK(clEnqueueWriteBuffer(b, y, CL_FALSE, 0, 4, &host[COUNT - 1], NO_LIST, NULL));  // error[race]
}

CASE(host_ranges_side_by_side) {
  OK(clEnqueueReadBuffer(a, x, CL_FALSE, 0, HALF, host, NO_LIST, NULL));
  OK(clEnqueueReadBuffer(b, y, CL_FALSE, 0, HALF, &host[COUNT / 2 - !fixed], NO_LIST,
                         NULL));  // error[race]
}

CASE(blocking_write) {
  OK(clEnqueueWriteBuffer(a, x, fixed, 0, BYTES, host, NO_LIST, NULL));
  copy(b, x, y, NO_LIST);  // error[race]
}

CASE(blocking_read_out_of_order) {
  put(fixed ? a : unordered, x, NO_LIST);
  OK(clEnqueueReadBuffer(fixed ? a : unordered, z, CL_TRUE, 0, BYTES, host, NO_LIST, NULL));
  copy(b, x, y, NO_LIST);  // error[race]
}

CASE(copy_host_pointer) {
  OK(clEnqueueReadBuffer(a, x, fixed, 0, BYTES, host, NO_LIST, NULL));
  buffer(CL_MEM_COPY_HOST_PTR, host);  // error[race]
}

CASE(use_host_pointer) {
  put(a, buffer(CL_MEM_USE_HOST_PTR, host), NO_LIST);
  OK(clEnqueueWriteBuffer(b, x, CL_TRUE, 0, 4, fixed ? other : host + 9, NO_LIST,
                          NULL));  // error[race]
}

CASE(two_buffers_on_one_pointer) {
  put(a, buffer(CL_MEM_USE_HOST_PTR, host), NO_LIST);
  put(b, buffer(CL_MEM_USE_HOST_PTR, fixed ? other : host), NO_LIST);  // error[race]
}

// The left and right halves of the same rows interleave, and share no byte.
CASE(rectangles_in_a_buffer) {
  size_t region[] = {32, 4, 2}, right[] = {fixed ? 32 : 31, 0, 0};
  OK(clEnqueueWriteBufferRect(a, x, CL_FALSE, ZERO, ZERO, region, 64, 512, 0, 0, host, NO_LIST,
                              NULL));
  OK(clEnqueueCopyBufferRect(b, x, y, right, ZERO, region, 64, 512, 0, 0, NO_LIST,
                             NULL));  // error[race]
}

CASE(rectangles_on_the_host) {
  size_t region[] = {32, 4, 1}, below[] = {fixed ? 32 : 0, 3, 0};
  OK(clEnqueueReadBufferRect(a, x, CL_FALSE, ZERO, ZERO, region, 0, 0, 64, 0, host, NO_LIST, NULL));
  OK(clEnqueueReadBufferRect(b, y, CL_FALSE, ZERO, below, region, 0, 0, 64, 0, host, NO_LIST,
                             NULL));  // error[race]
}

CASE(image_kernels) {
  cl_mem picture = image();
  launch(a, kernel(program, fixed ? "look" : "paint", picture, fixed ? x : NULL), NO_LIST);
  launch(b, kernel(program, "look", picture, y), NO_LIST);  // error[race]
}

CASE(image_tiles) {
  cl_mem picture = image();
  int colour[4] = {0};
  size_t tile[] = {SIDE / 2, SIDE, 1}, right[] = {SIDE / 2 - !fixed, 0, 0};
  OK(clEnqueueFillImage(a, picture, colour, ZERO, tile, NO_LIST, NULL));
  OK(clEnqueueWriteImage(b, picture, CL_FALSE, right, tile, 0, 0, host, NO_LIST,
                         NULL));  // error[race]
}

CASE(image_rows_on_the_host) {
  size_t tile[] = {4, 4, 1};
  OK(clEnqueueReadImage(a, image(), CL_FALSE, ZERO, tile, 64, 0, host, NO_LIST, NULL));
  OK(clEnqueueReadBuffer(b, x, CL_FALSE, 0, 48, host + 16 + 4 - !fixed, NO_LIST,
                         NULL));  // error[race]
}

CASE(image_copies) {
  cl_mem first = image(), second = image();
  size_t tile[] = {4, 4, 1}, corner[] = {4, 4, 0};
  OK(clEnqueueCopyBufferToImage(a, x, first, 64, corner, tile, NO_LIST, NULL));
  OK(clEnqueueCopyImage(b, first, second, fixed ? ZERO : corner, ZERO, tile, NO_LIST,
                        NULL));  // error[race]
  OK(clEnqueueCopyImageToBuffer(b, second, x, ZERO, tile, fixed ? 128 : 124, NO_LIST,
                                NULL));  // error[race]
}

CASE(image_over_a_buffer) {
  cl_image_format format = {CL_RGBA, CL_SIGNED_INT8};
  cl_image_desc shape = {
      .image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER, .image_width = SIDE, .buffer = x};
  cl_mem line = release_later(clCreateImage(context, 0, &format, &shape, NULL, NULL));
  size_t region[] = {SIDE, 1, 1};
  put(a, fixed ? y : x, NO_LIST);
  OK(clEnqueueReadImage(b, line, CL_TRUE, ZERO, region, 0, 0, host, NO_LIST, NULL));  // error[race]
}

CASE(migration) {
  cl_event made = put(a, x, NO_LIST);
  OK(clEnqueueMigrateMemObjects(b, 1, &x, 0, fixed, fixed ? &made : NULL, NULL));  // error[race]
}
