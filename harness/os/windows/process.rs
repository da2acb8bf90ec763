//! Child processes that cannot outlive the harness, however it ends, and the signals that end it.

use std::convert::Infallible;
use std::io;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::path::Path;
use std::process::ExitStatus;
use std::ptr;

use tokio::process::{Child, Command};
use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};
use windows_sys::Win32::Foundation::{HANDLE, NTSTATUS, STATUS_CONTROL_C_EXIT};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectBasicProcessIdList, JobObjectExtendedLimitInformation,
    QueryInformationJobObject, SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{
    CREATE_NEW_PROCESS_GROUP, CREATE_SUSPENDED, OpenProcess, PROCESS_SUSPEND_RESUME,
};

// Win32 has these only for single threads.
#[link(name = "ntdll")]
unsafe extern "system" {
    fn NtSuspendProcess(process: HANDLE) -> NTSTATUS;
    fn NtResumeProcess(process: HANDLE) -> NTSTATUS;
}

/// A child's standard output and error, in the order written.
pub type ChildOutput = tokio::fs::File;

/// A running command with all that it has started: a job, which Windows ends when its last handle closes.
#[derive(Debug)]
pub struct ProcessGroup(OwnedHandle);

pub struct Spawned {
    pub group: ProcessGroup,
    pub child: Child,
    pub output: ChildOutput,
}

/// `JOBOBJECT_BASIC_PROCESS_ID_LIST`, with room for the ids.
#[repr(C)]
struct Members {
    assigned: u32,
    listed: u32,
    ids: [usize; 256],
}

fn succeeded(answer: i32) -> io::Result<()> {
    if answer == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// # Safety
/// The handle is null, or open and nobody else's.
unsafe fn own(handle: HANDLE) -> io::Result<OwnedHandle> {
    // SAFETY: as the caller promises.
    unsafe { HandleOrNull::from_raw_handle(handle) }.try_into().map_err(|_| io::Error::last_os_error())
}

impl ProcessGroup {
    pub fn spawn(mut command: Command) -> io::Result<Spawned> {
        let group = Self::new()?;
        let (reader, writer) = io::pipe()?;
        // Suspended, so that it starts nothing outside the job; and in a group that our Ctrl-C does not reach.
        let child = command
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .creation_flags(CREATE_SUSPENDED | CREATE_NEW_PROCESS_GROUP)
            .kill_on_drop(true)
            .spawn()?;
        let process = child.raw_handle().expect("it has not been waited for");
        // SAFETY: `group` and `child` keep both handles open.
        unsafe {
            succeeded(AssignProcessToJobObject(group.0.as_raw_handle(), process))?;
            NtResumeProcess(process);
        }
        Ok(Spawned { group, child, output: std::fs::File::from(OwnedHandle::from(reader)).into() })
    }

    fn new() -> io::Result<Self> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
        let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
        // SAFETY: the job is new, and `limits` is of that class and size.
        unsafe {
            let job = own(CreateJobObjectW(ptr::null(), ptr::null()))?;
            succeeded(SetInformationJobObject(job.as_raw_handle(), class, (&raw const limits).cast(), size))?;
            Ok(Self(job))
        }
    }

    /// Every member, since a launcher such as a virtual environment's python.exe leaves the work to a child.
    pub fn freeze(&self) {
        let mut members = Members { assigned: 0, listed: 0, ids: [0; 256] };
        let (job, size) = (self.0.as_raw_handle(), size_of::<Members>() as u32);
        // SAFETY: `members` is of that class and size, and each process handle is new.
        unsafe {
            let list = (&raw mut members).cast();
            QueryInformationJobObject(job, JobObjectBasicProcessIdList, list, size, ptr::null_mut());
            for id in members.ids.iter().take(members.listed as usize) {
                if let Ok(process) = own(OpenProcess(PROCESS_SUSPEND_RESUME, 0, *id as u32)) {
                    NtSuspendProcess(process.as_raw_handle());
                }
            }
        }
    }

    /// At once: Windows has no request to end that programs in general obey.
    pub fn terminate(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.0.as_raw_handle(), 1) };
    }
}

/// Whether something else ended the process, as far as Windows tells: a kill looks like an exit with 1.
pub fn was_killed(status: ExitStatus) -> bool {
    status.code() == Some(STATUS_CONTROL_C_EXIT)
}

/// The words of a command as it is typed here, where a backslash is part of a path and escapes nothing.
pub fn split_command(text: &str) -> Result<Vec<String>, shell_words::ParseError> {
    let words = shell_words::split(&text.replace('\\', "\0"))?;
    Ok(words.into_iter().map(|word| word.replace('\0', "\\")).collect())
}

/// Never held: labgrid's client does not run on Windows.
pub struct Claim(Infallible);

impl Claim {
    pub async fn acquire(_: &[String], _: &Path, _: &[(String, String)]) -> io::Result<Result<Self, String>> {
        Err(io::Error::new(io::ErrorKind::Unsupported, "labgrid needs a Unix host"))
    }

    pub async fn release(self) {
        match self.0 {}
    }
}

/// Catches Ctrl-C, Ctrl-Break and the closing of the console from now on; the future ends at the first.
pub fn interruption() -> io::Result<impl Future<Output = ()>> {
    let (mut interrupt, mut r#break, mut close) = (ctrl_c()?, ctrl_break()?, ctrl_close()?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = r#break.recv() => {}
            _ = close.recv() => {}
        }
    })
}
