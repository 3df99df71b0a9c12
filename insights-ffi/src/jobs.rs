//! The C functions that call a model.

use std::ffi::{c_char, c_void};

use insights_app::{AgentChoice, Context, Error, InvestigationResult};

use crate::app::Insights;
use crate::arguments::{borrow_handle, read_json};
use crate::control::{InsightsControl, wait_for_cancellation};
use crate::frontend::{CallbackFrontend, InsightsOnPreview, InsightsOnProgress};
use crate::panic::catch_panic;
use crate::reply::{InsightsReply, InsightsResult};
use crate::requests::{InvestigateRequest, RunRequest, serialize_finding_set};
use crate::runtime::block_on;

/// Executes the eight steps of a RunRequest, and returns a FindingSet.
/// `on_progress`, `user_data` and `control` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn insights_run(
    app: *const Insights,
    request: *const c_char,
    on_preview: InsightsOnPreview,
    on_progress: InsightsOnProgress,
    user_data: *mut c_void,
    control: *const InsightsControl,
    reply: *mut *mut InsightsReply,
) -> InsightsResult {
    unsafe {
        catch_panic(reply, || {
            let (app, request) =
                (&borrow_handle("app", app)?.0, read_json::<RunRequest>("request", request)?);
            let mut frontend = CallbackFrontend::new(on_preview, on_progress, user_data, control)?;
            let (choice, query, cancel) = (
                request.to_agent_choice(),
                request.sessions.into_query()?,
                wait_for_cancellation(frontend.control),
            );
            InsightsReply::from_result(
                block_on(app.run(&query, &choice, &mut frontend, cancel))??,
                |set| {
                    let set = set.map_err(Error::Job)?;
                    Ok(serialize_finding_set(&set, request.shape)?
                        .with_refused_result(set.verdict.refusal.is_some()))
                },
            )
        })
    }
}

/// Previews and starts an InvestigateRequest, and returns a Started: in simple mode the response,
/// and otherwise the command for the host to run in a terminal. The other arguments are as for
/// `insights_run`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn insights_investigate(
    app: *const Insights,
    request: *const c_char,
    on_preview: InsightsOnPreview,
    on_progress: InsightsOnProgress,
    user_data: *mut c_void,
    control: *const InsightsControl,
    reply: *mut *mut InsightsReply,
) -> InsightsResult {
    unsafe {
        catch_panic(reply, || {
            let InvestigateRequest { run, workspace: working_dir, mode, agent, model } =
                read_json("request", request)?;
            let (app, choice) = (
                &borrow_handle("app", app)?.0,
                AgentChoice { agent, model, ..AgentChoice::default() },
            );
            let mut frontend = CallbackFrontend::new(on_preview, on_progress, user_data, control)?;
            let context = Context::new(app)?;
            let (set, cancel) = (
                context.load_run_with_findings(run.as_deref())?.set,
                wait_for_cancellation(frontend.control),
            );
            let result = block_on(context.investigate(
                &set,
                &working_dir,
                mode,
                &choice,
                &mut frontend,
                cancel,
            ))??;
            InsightsReply::from_result(result, |investigation| {
                let investigation = investigation.map_err(Error::Job)?;
                let is_refused = matches!(&investigation, InvestigationResult::Simple(completed) if completed.refusal.is_some());
                Ok(InsightsReply::from_json(&investigation).with_refused_result(is_refused))
            })
        })
    }
}
