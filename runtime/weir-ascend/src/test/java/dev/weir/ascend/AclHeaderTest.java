package dev.weir.ascend;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weir.vendor.kit.HeaderCheck;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/**
 * CANN's headers cannot come with Weir. WEIR_TEST_ACL_INCLUDE names the folder that holds
 * acl/acl.h.
 */
class AclHeaderTest {
  @Test
  void everyFunctionConstantAndErrorCodeMatchesTheHeaders() {
    String includes = System.getenv("WEIR_TEST_ACL_INCLUDE");
    assumeTrue(includes != null, "WEIR_TEST_ACL_INCLUDE is not set");
    var check = new HeaderCheck("acl/acl.h").constants(AclConstants.class);
    for (Acl call : Acl.values()) {
      check.function(call.symbol(), call.function().signature());
    }
    AclErrors.NAMES.forEach((code, name) -> check.constant(name, code));
    check.constant("sizeof(aclrtBinaryLoadOption)", AscendBinary.OPTION_BYTES);
    check.constant(
        "__builtin_offsetof(aclrtBinaryLoadOption, value.magic)", AscendBinary.MAGIC_OFFSET);
    check.constant("__builtin_offsetof(aclrtBinaryLoadOptions, numOpt)", Long.BYTES);
    check.constant("sizeof(aclrtPtrAttributes)", AscendMemoryApi.ATTRIBUTES_BYTES);
    check.constant(
        "__builtin_offsetof(aclrtPtrAttributes, location.id)", AscendMemoryApi.LOCATION_ID_OFFSET);
    check.constant(
        "__builtin_offsetof(aclrtPtrAttributes, location.type)",
        AscendMemoryApi.LOCATION_TYPE_OFFSET);

    assertThat(check.compilerErrors(Path.of(includes))).isEmpty();
  }
}
