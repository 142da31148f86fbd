package dev.weir.ascend;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.DeviceProperties;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.Driver;
import dev.weir.vendor.VendorContext;
import dev.weir.vendor.VisibleDevices;
import dev.weir.vendor.api.VendorApi;
import dev.weir.vendor.binding.NativeMemory;
import dev.weir.vendor.binding.Upcalls;
import java.util.Collections;
import java.util.List;

/** The driver for Huawei's Ascend NPUs, on ACL's runtime. */
public final class AscendDriver implements Driver {
  private static boolean initialized;

  /** For {@link java.util.ServiceLoader}. Nothing native is loaded until devices are asked for. */
  public AscendDriver() {}

  @Override
  public String name() {
    return "ascend";
  }

  @Override
  public List<String> devices() {
    String library = AclLibrary.INSTANCE.require();
    CannRelease.requireStreams();
    var visible = VisibleDevices.of("ASCEND_RT_VISIBLE_DEVICES");
    int count;
    try {
      initialize();
      count = (int) Acl.DEVICE_COUNT.callOutFirst();
    } catch (DeviceException failure) {
      throw visible.explain(new DeviceException(library + ": " + failure.getMessage(), failure));
    }
    String chip = NativeMemory.stringAt(Acl.CHIP_NAME.function().invoke());
    String description = (chip.isEmpty() ? "Ascend NPU" : chip) + CannRelease.deviceNote();
    return visible.label(Collections.nCopies(count, description));
  }

  @Override
  public DeviceProperties properties(int index) {
    return AscendProperties.of(devices().get(index), index);
  }

  @Override
  public Context open(int index) {
    initialize();
    DefaultContext context = DefaultContext.open(index);
    var captureLock = CaptureLock.of(index);
    var events = new AscendEventApi(captureLock);
    return new VendorContext(
        new VendorApi(
            "ascend:" + index,
            context,
            new AscendStreamApi(context, events, captureLock),
            events,
            new AscendMemoryApi(index),
            new AscendGraphApi(captureLock),
            AscendFunction::load));
  }

  /**
   * Initializes ACL once. It is never finalized, since other code in the process may use it too.
   */
  private static synchronized void initialize() {
    if (!initialized) {
      var _ =
          Upcalls.runPinned(
              () -> {
                int status = Acl.INIT.status(0);
                if (status != AclConstants.ACL_ERROR_REPEAT_INITIALIZE) {
                  Acl.INIT.check(status);
                }
                var _ = Acl.takeErrorMessage();
                return status;
              });
      initialized = true;
    }
  }
}
