//! Critical sections that the firmware defines, through `pawl_firmware.h`.

unsafe extern "C" {
    #[link_name = "pawl_enter__define_with_PAWL_SINGLE_CORE_or_PAWL_CRITICAL_SECTION"]
    fn enter() -> u32;
    #[link_name = "pawl_leave__define_with_PAWL_SINGLE_CORE_or_PAWL_CRITICAL_SECTION"]
    fn leave(saved: u32);
}

struct Hooks;
critical_section::set_impl!(Hooks);

// SAFETY: the header makes the firmware promise that its pair excludes every other user, and orders memory.
unsafe impl critical_section::Impl for Hooks {
    unsafe fn acquire() -> u32 {
        // SAFETY: the firmware's promise.
        unsafe { enter() }
    }

    unsafe fn release(saved: u32) {
        // SAFETY: `saved` came from the matching `enter`.
        unsafe { leave(saved) }
    }
}
