// The functions that are recorded. Java reads each one's fields in the order in which they stand
// here.
//
// A shape is the result, then `@` if the caller's site is wanted, a space, and the parameters. The
// result is `s` for a status, `h` for a handle or a pointer that is null on failure, or `v` for
// none.
//
//   Recorded                           Not recorded in its place
//   w  a word                          .  of no interest
//   i  a 32-bit integer                +  the same, from revision 0.9.5 of command buffers on
//   3  three sizes, by pointer         n  the length of the next list
//   t  text                            z  the same, in bytes
//   D  an image's pitches, by pointer  B  whether the call blocks
//   L  a list of words                 E  where to put the command's event
//   W  a list of events to wait for    S  where to put its sync point
//   l  a list of 32-bit integers       e  where to put the status
//   T  a list of texts                 F  an event's callback, whose data comes next
//   H  a callback that frees SVM       G  the same, for a memory object's end
//   Q, M, P, K, V  a queue, a memory   C  a context
//      object, program, kernel, event
#include "layer.h"

#define CORE(name) #name, offsetof(cl_icd_dispatch, name)
#define EXTENSION(name) #name, NO_ENTRY

const struct function functions[] = {
    {CORE(clCreateCommandQueue), AFTER, "h@ C...", describe_queue},
    {CORE(clCreateCommandQueueWithProperties), AFTER, "h@ C...", describe_queue},
    {EXTENSION(clCreateCommandQueueWithPropertiesKHR), AFTER, "h@ C...", describe_queue},
    {CORE(clSetCommandQueueProperty), AFTER, "s@ Qw..", NULL},
    {CORE(clRetainCommandQueue), AFTER, "s Q", NULL},
    {CORE(clReleaseCommandQueue), BEFORE, "s@ Q", NULL},
    {CORE(clFinish), AROUND, "s@ Q", NULL},

    {CORE(clCreateUserEvent), AFTER, "h@ C.", NULL},
    {CORE(clCreateEventFromGLsyncKHR), AFTER, "h@ C..", NULL},
    {CORE(clCreateEventFromEGLSyncKHR), AFTER, "h@ C...", NULL},
    {CORE(clSetUserEventStatus), BEFORE, "s Vi", NULL},
    {CORE(clRetainEvent), AFTER, "s V", NULL},
    {CORE(clReleaseEvent), BEFORE, "s@ V", NULL},
    {CORE(clWaitForEvents), AROUND, "s@ nW", NULL},
    {CORE(clGetEventInfo), AFTER, "s V....", describe_poll},
    {CORE(clGetEventProfilingInfo), AFTER, "s V....", describe_profile},
    {CORE(clSetEventCallback), AROUND, "s@ ViF.", NULL},

    {CORE(clCreateBuffer), AFTER, "h@ C..w.", describe_memory},
    {CORE(clCreateBufferWithProperties), AFTER, "h@ C...w.", describe_memory},
    {CORE(clCreateSubBuffer), AFTER, "h@ M....", describe_memory},
    {CORE(clCreateImage), AFTER, "h@ C..Dw.", describe_memory},
    {CORE(clCreateImageWithProperties), AFTER, "h@ C...Dw.", describe_memory},
    {CORE(clCreateImage2D), AFTER, "h@ C....ww.", describe_memory},
    {CORE(clCreateImage3D), AFTER, "h@ C.....www.", describe_memory},
    {CORE(clCreatePipe), AFTER, "h@ C.....", describe_memory},
    {CORE(clCreateFromGLBuffer), AFTER, "h@ C...", describe_memory},
    {CORE(clCreateFromGLRenderbuffer), AFTER, "h@ C...", describe_memory},
    {CORE(clCreateFromGLTexture), AFTER, "h@ C.....", describe_memory},
    {CORE(clCreateFromGLTexture2D), AFTER, "h@ C.....", describe_memory},
    {CORE(clCreateFromGLTexture3D), AFTER, "h@ C.....", describe_memory},
    {CORE(clCreateFromEGLImageKHR), AFTER, "h@ C.....", describe_memory},
    {CORE(clRetainMemObject), AFTER, "s M", NULL},
    {CORE(clReleaseMemObject), BEFORE, "s@ M", NULL},
    {CORE(clSetMemObjectDestructorCallback), AROUND, "s@ MG.", NULL},
    {CORE(clSVMAlloc), AFTER, "h@ Cww.", NULL},
    {CORE(clSVMFree), BEFORE, "v@ Cw", NULL},

    {CORE(clCreateProgramWithSource), AFTER, "h C....", describe_source},
    {CORE(clCreateProgramWithBinary), AFTER, "h C......", describe_binary},
    {CORE(clCreateProgramWithIL), AFTER, "h C...", NULL},
    {CORE(clCreateProgramWithBuiltInKernels), AFTER, "h C....", NULL},
    {CORE(clBuildProgram), BEFORE, "s P..t..", describe_build},
    {CORE(clCompileProgram), BEFORE, "s P..tnLT..", describe_build},
    {CORE(clLinkProgram), AFTER, "h C...nL...", NULL},
    {CORE(clGetProgramInfo), AFTER, "s P....", describe_fetched_binaries},
    {CORE(clRetainProgram), AFTER, "s P", NULL},
    {CORE(clReleaseProgram), BEFORE, "s P", NULL},

    {CORE(clCreateKernel), AFTER, "h P..", describe_kernel},
    {CORE(clCreateKernelsInProgram), AFTER, "s P...", describe_all_kernels},
    {CORE(clCloneKernel), AFTER, "h K.", NULL},
    {CORE(clSetKernelArg), AFTER, "s KizL", NULL},
    {CORE(clSetKernelArgSVMPointer), AFTER, "s Kiw", NULL},
    {CORE(clSetKernelExecInfo), AFTER, "s KizL", NULL},
    {CORE(clRetainKernel), AFTER, "s K", NULL},
    {CORE(clReleaseKernel), BEFORE, "s K", NULL},

    {CORE(clEnqueueMarker), AROUND, "s@ QE", NULL},
    {CORE(clEnqueueBarrier), AROUND, "s@ Q", NULL},
    {CORE(clEnqueueWaitForEvents), AROUND, "s@ QnW", NULL},
    {CORE(clEnqueueMarkerWithWaitList), AROUND, "s@ QnWE", NULL},
    {CORE(clEnqueueBarrierWithWaitList), AROUND, "s@ QnWE", NULL},
    {CORE(clEnqueueAcquireGLObjects), AROUND, "s@ Q..nWE", NULL},
    {CORE(clEnqueueReleaseGLObjects), AROUND, "s@ Q..nWE", NULL},
    {CORE(clEnqueueAcquireEGLObjectsKHR), AROUND, "s@ Q..nWE", NULL},
    {CORE(clEnqueueReleaseEGLObjectsKHR), AROUND, "s@ Q..nWE", NULL},

    {CORE(clEnqueueNDRangeKernel), COMMAND, "s@ QK....nWE", NULL},
    {CORE(clEnqueueTask), COMMAND, "s@ QKnWE", NULL},
    {CORE(clEnqueueNativeKernel), COMMAND, "s@ Q...nL.nWE", NULL},
    {CORE(clEnqueueReadBuffer), COMMAND, "s@ QMBwwwnWE", NULL},
    {CORE(clEnqueueWriteBuffer), COMMAND, "s@ QMBwwwnWE", NULL},
    {CORE(clEnqueueReadBufferRect), COMMAND, "s@ QMB333wwwwwnWE", NULL},
    {CORE(clEnqueueWriteBufferRect), COMMAND, "s@ QMB333wwwwwnWE", NULL},
    {CORE(clEnqueueReadImage), COMMAND, "s@ QMB33wwwnWE", NULL},
    {CORE(clEnqueueWriteImage), COMMAND, "s@ QMB33wwwnWE", NULL},
    {CORE(clEnqueueCopyBuffer), COMMAND, "s@ QMMwwwnWE", NULL},
    {CORE(clEnqueueCopyBufferRect), COMMAND, "s@ QMM333wwwwnWE", NULL},
    {CORE(clEnqueueCopyImage), COMMAND, "s@ QMM333nWE", NULL},
    {CORE(clEnqueueCopyImageToBuffer), COMMAND, "s@ QMM33wnWE", NULL},
    {CORE(clEnqueueCopyBufferToImage), COMMAND, "s@ QMMw33nWE", NULL},
    {CORE(clEnqueueFillBuffer), COMMAND, "s@ QM..wwnWE", NULL},
    {CORE(clEnqueueFillImage), COMMAND, "s@ QM.33nWE", NULL},
    {CORE(clEnqueueMapBuffer), COMMAND, "h@ QMBwwwnWEe", NULL},
    {CORE(clEnqueueMapImage), COMMAND, "h@ QMBw33..nWEe", NULL},
    {CORE(clEnqueueUnmapMemObject), COMMAND, "s@ QMwnWE", NULL},
    {CORE(clEnqueueMigrateMemObjects), COMMAND, "s@ QnLwnWE", NULL},
    {CORE(clEnqueueSVMMemcpy), COMMAND, "s@ QBwwwnWE", NULL},
    {CORE(clEnqueueSVMMemFill), COMMAND, "s@ Qw..wnWE", NULL},
    {CORE(clEnqueueSVMMap), COMMAND, "s@ QBwwwnWE", NULL},
    {CORE(clEnqueueSVMUnmap), COMMAND, "s@ QwnWE", NULL},
    {CORE(clEnqueueSVMMigrateMem), COMMAND, "s@ Q....nWE", NULL},
    {CORE(clEnqueueSVMFree), COMMAND, "s@ QnLH.nWE", NULL},

    {EXTENSION(clCreateCommandBufferKHR), AFTER, "h nL..", hold_note_command_buffer},
    {EXTENSION(clRetainCommandBufferKHR), AFTER, "s w", NULL},
    {EXTENSION(clReleaseCommandBufferKHR), BEFORE, "s w", NULL},
    {EXTENSION(clEnqueueCommandBufferKHR), COMMAND, "s@ nLwnWE", NULL},
    {EXTENSION(clCommandBarrierWithWaitListKHR), AFTER, "s@ ww+nlS.", NULL},
    {EXTENSION(clCommandNDRangeKernelKHR), AFTER, "s@ ww.K....nlS.", NULL},
    {EXTENSION(clCommandCopyBufferKHR), AFTER, "s@ ww+MMwwwnlS.", NULL},
    {EXTENSION(clCommandCopyBufferRectKHR), AFTER, "s@ ww+MM333wwwwnlS.", NULL},
    {EXTENSION(clCommandCopyImageKHR), AFTER, "s@ ww+MM333nlS.", NULL},
    {EXTENSION(clCommandCopyImageToBufferKHR), AFTER, "s@ ww+MM33wnlS.", NULL},
    {EXTENSION(clCommandCopyBufferToImageKHR), AFTER, "s@ ww+MMw33nlS.", NULL},
    {EXTENSION(clCommandFillBufferKHR), AFTER, "s@ ww+M..wwnlS.", NULL},
    {EXTENSION(clCommandFillImageKHR), AFTER, "s@ ww+M.33nlS.", NULL},
    {EXTENSION(clCommandSVMMemcpyKHR), AFTER, "s@ ww+wwwnlS.", NULL},
    {EXTENSION(clCommandSVMMemFillKHR), AFTER, "s@ ww+w..wnlS.", NULL},
    {0},
};

// More words are passed on than it has arguments, which is harmless.
const struct function unknown_function = {"", NO_ENTRY, BEFORE, "v@ ................",
                                          describe_name};
