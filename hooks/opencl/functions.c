// The functions that are recorded. Java reads each one's fields in the order in which they are
// listed here.
//
// A signature is the result, then `@` if the call stack is wanted, a space, and the parameters. The
// result is `s` for a status, `h` for a handle or a pointer that is null on failure, or `v` for
// none.
//
//   Recorded                           Not recorded as a field
//   w  a word                          .  of no interest
//   i  a 32-bit integer                +  the same, from revision 0.9.5 of command buffers on
//   3  three sizes, by pointer         n  the length of the next list
//   t  text                            z  the same, in bytes
//   D  an image's pitches, by pointer  B  whether the call blocks
//   L  a list of words                 E  where to put the command's event
//   W  a list of events to wait for    S  where to put its sync point
//   l  a list of 32-bit integers       e  where to put the status
//   T  a list of texts                 F  an event's callback, whose data comes next
//   H  a callback that frees SVM       G  the same, for a memory object's destructor
//   Q, M, P, K, V  a queue, a memory   C  a context
//      object, program, kernel, event
#include "layer.h"

#define CORE(name) #name, offsetof(cl_icd_dispatch, name)
#define EXTENSION(name) #name, NO_ENTRY

const struct function functions[] = {
    {CORE(clCreateCommandQueue), AFTER, "h@ C...", record_queue_info},
    {CORE(clCreateCommandQueueWithProperties), AFTER, "h@ C...", record_queue_info},
    {EXTENSION(clCreateCommandQueueWithPropertiesKHR), AFTER, "h@ C...", record_queue_info},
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
    {CORE(clGetEventInfo), AFTER, "s V....", is_completed_status},
    {CORE(clGetEventProfilingInfo), AFTER, "s V....", is_completed_profile},
    {CORE(clSetEventCallback), AROUND, "s@ ViF.", NULL},

    {CORE(clCreateBuffer), AFTER, "h@ C..w.", record_memory_info},
    {CORE(clCreateBufferWithProperties), AFTER, "h@ C...w.", record_memory_info},
    {CORE(clCreateSubBuffer), AFTER, "h@ M....", record_memory_info},
    {CORE(clCreateImage), AFTER, "h@ C..Dw.", record_memory_info},
    {CORE(clCreateImageWithProperties), AFTER, "h@ C...Dw.", record_memory_info},
    {CORE(clCreateImage2D), AFTER, "h@ C....ww.", record_memory_info},
    {CORE(clCreateImage3D), AFTER, "h@ C.....www.", record_memory_info},
    {CORE(clCreatePipe), AFTER, "h@ C.....", record_memory_info},
    {CORE(clCreateFromGLBuffer), AFTER, "h@ C...", record_memory_info},
    {CORE(clCreateFromGLRenderbuffer), AFTER, "h@ C...", record_memory_info},
    {CORE(clCreateFromGLTexture), AFTER, "h@ C.....", record_memory_info},
    {CORE(clCreateFromGLTexture2D), AFTER, "h@ C.....", record_memory_info},
    {CORE(clCreateFromGLTexture3D), AFTER, "h@ C.....", record_memory_info},
    {CORE(clCreateFromEGLImageKHR), AFTER, "h@ C.....", record_memory_info},
    {CORE(clRetainMemObject), AFTER, "s M", NULL},
    {CORE(clReleaseMemObject), BEFORE, "s@ M", NULL},
    {CORE(clSetMemObjectDestructorCallback), AROUND, "s@ MG.", NULL},
    {CORE(clSVMAlloc), AFTER, "h@ Cww.", NULL},
    {CORE(clSVMFree), BEFORE, "v@ Cw", NULL},

    {CORE(clCreateProgramWithSource), AFTER, "h C....", record_source},
    {CORE(clCreateProgramWithBinary), AFTER, "h C......", record_binary_hash},
    {CORE(clCreateProgramWithIL), AFTER, "h C...", NULL},
    {CORE(clCreateProgramWithBuiltInKernels), AFTER, "h C....", NULL},
    {CORE(clBuildProgram), BEFORE, "s P..t..", record_build_context},
    {CORE(clCompileProgram), BEFORE, "s P..tnLT..", record_build_context},
    {CORE(clLinkProgram), AFTER, "h C...nL...", NULL},
    {CORE(clGetProgramInfo), AFTER, "s P....", record_fetched_binaries},
    {CORE(clRetainProgram), AFTER, "s P", NULL},
    {CORE(clReleaseProgram), BEFORE, "s P", NULL},

    {CORE(clCreateKernel), AFTER, "h P..", record_kernel_info},
    {CORE(clCreateKernelsInProgram), AFTER, "s P...", record_all_kernels},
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

    {EXTENSION(clCreateCommandBufferKHR), AFTER, "h nL..", gating_remember_queue},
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

// More words are forwarded than it has arguments, which is harmless.
const struct function unknown_function = {"", NO_ENTRY, BEFORE, "v@ ................",
                                          record_function_name};
