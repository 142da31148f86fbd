package dev.weir.opencl;

import java.util.List;

/** An OpenCL device, and the queries that the driver makes about it. */
record ClDevice(long platform, long id) {
  private static final int PLATFORM_NAME = 0x0902;
  private static final int COMPUTE_UNITS = 0x1002;
  private static final int MAX_WORK_GROUP_SIZE = 0x1004;
  private static final int MAX_WORK_ITEM_SIZES = 0x1005;
  private static final int MAX_ALLOCATION = 0x1010;
  private static final int BASE_ALIGNMENT_BITS = 0x1019;
  private static final int GLOBAL_MEMORY = 0x101F;
  private static final int LOCAL_MEMORY = 0x1023;
  private static final int NAME = 0x102B;
  private static final int PROFILE = 0x102E;
  private static final int EXTENSIONS = 0x1030;

  static String platformName(long platform) {
    return Cl.GET_PLATFORM_INFO.queryText(platform, PLATFORM_NAME);
  }

  String describe() {
    return "%s, %s compute units, %s MiB (%s)"
        .formatted(
            Cl.GET_DEVICE_INFO.queryText(id, NAME),
            Cl.GET_DEVICE_INFO.queryInt(id, COMPUTE_UNITS),
            globalBytes() >> 20,
            platformName(platform));
  }

  /**
   * Whether it runs commands on the thread that enqueues or waits for them. Such devices hang on a
   * user event. They are Oclgrind and PoCL's {@code basic} device, later named {@code cpu-minimal}.
   */
  boolean isSynchronous() {
    return isOclgrind()
        || (platformName(platform).equals("Portable Computing Language")
            && Cl.GET_DEVICE_INFO.queryText(id, NAME).matches("(basic|cpu-minimal).*"));
  }

  boolean isOclgrind() {
    return platformName(platform).equals("Oclgrind");
  }

  /** The alignment in bytes at which a sub-buffer must start. */
  int alignment() {
    return Math.max(Long.BYTES, Cl.GET_DEVICE_INFO.queryInt(id, BASE_ALIGNMENT_BITS) / Byte.SIZE);
  }

  long globalBytes() {
    return Cl.GET_DEVICE_INFO.queryLong(id, GLOBAL_MEMORY);
  }

  long largestAllocation() {
    return Cl.GET_DEVICE_INFO.queryLong(id, MAX_ALLOCATION);
  }

  long localBytes() {
    return Cl.GET_DEVICE_INFO.queryLong(id, LOCAL_MEMORY);
  }

  boolean isFullProfile() {
    return Cl.GET_DEVICE_INFO.queryText(id, PROFILE).equals("FULL_PROFILE");
  }

  List<String> extensions() {
    return List.of(Cl.GET_DEVICE_INFO.queryText(id, EXTENSIONS).split(" +", -1));
  }

  long largestGroup() {
    return Cl.GET_DEVICE_INFO.queryLong(id, MAX_WORK_GROUP_SIZE);
  }

  long[] largestGroupSizes() {
    return Cl.GET_DEVICE_INFO.queryLongs(id, MAX_WORK_ITEM_SIZES);
  }
}
