//! The C functions that call no model.

use std::ffi::c_char;

use insights_app::{
    App, Context, Error, FreeContext, Query, WithWarnings, with_scoped_thread_pool,
};
use insights_core::analysis::breakdown::Definition;
use insights_core::base::text::to_json_line;

use crate::app::Insights;
use crate::arguments::{borrow_handle, read_json, read_string};
use crate::panic::catch_panic;
use crate::reply::{FfiResult, InsightsReply, InsightsResult};
use crate::requests::{BreakdownRequest, HistoryRequest, Selection, serialize_finding_set};
use crate::runtime::block_on;

/// Returns the Record of each session in a Selection, as JSON Lines.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn insights_stats(
    app: *const Insights,
    selection: *const c_char,
    reply: *mut *mut InsightsReply,
) -> InsightsResult {
    unsafe {
        run_query_command(
            app,
            selection,
            reply,
            |app, query| FreeContext::new(app).compute_stats(query),
            |records| {
                Ok(InsightsReply::from_text(
                    records.iter().map(|record| to_json_line(record) + "\n").collect(),
                ))
            },
        )
    }
}

/// Scans a Selection without a model, and returns a FindingSet.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn insights_scan(
    app: *const Insights,
    selection: *const c_char,
    reply: *mut *mut InsightsReply,
) -> InsightsResult {
    unsafe {
        run_query_command(
            app,
            selection,
            reply,
            |app, query| Context::new(app)?.scan(query),
            |set| Ok(InsightsReply::from_json(&set)),
        )
    }
}

/// Returns the Breakdown that a BreakdownRequest describes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn insights_breakdown(
    app: *const Insights,
    request: *const c_char,
    reply: *mut *mut InsightsReply,
) -> InsightsResult {
    unsafe {
        catch_panic(reply, || {
            let BreakdownRequest { metric, by, sessions } = read_json("request", request)?;
            let (app, query) = (&borrow_handle("app", app)?.0, sessions.into_query()?);
            let definition = Definition::parse(&metric, &by).map_err(Error::from)?;
            let context = Context::new(app)?;
            InsightsReply::from_result(
                with_scoped_thread_pool(|| context.compute_breakdown(&definition, &query))?,
                |breakdown| Ok(InsightsReply::from_json(&breakdown)),
            )
        })
    }
}

/// Returns the WindowSummary of the sessions that a run would send from a Selection.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn insights_window(
    app: *const Insights,
    selection: *const c_char,
    reply: *mut *mut InsightsReply,
) -> InsightsResult {
    unsafe {
        run_query_command(
            app,
            selection,
            reply,
            |app, query| Context::new(app)?.select_window(query),
            |window| Ok(InsightsReply::from_json(&window.map_err(Error::from)?.summary)),
        )
    }
}

/// Returns the exact text that a run would send for a Selection.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn insights_payload(
    app: *const Insights,
    selection: *const c_char,
    reply: *mut *mut InsightsReply,
) -> InsightsResult {
    unsafe {
        run_query_command(
            app,
            selection,
            reply,
            |app, query| Context::new(app)?.build_payload(query),
            |payload| Ok(InsightsReply::from_text(payload.map_err(Error::from)?.to_stdin())),
        )
    }
}

/// Validates a model's response against the `payload` that it was sent, and returns a Verdict.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn insights_validate(
    app: *const Insights,
    payload: *const c_char,
    answer: *const c_char,
    reply: *mut *mut InsightsReply,
) -> InsightsResult {
    unsafe {
        catch_panic(reply, || {
            let app = &borrow_handle("app", app)?.0;
            let (payload, response) =
                (read_string("payload", payload)?, read_string("answer", answer)?);
            let validation = Context::new(app)?.validate(payload, response)?;
            Ok(InsightsReply::from_json(&validation)
                .with_refused_result(validation.refusal.is_some()))
        })
    }
}

/// Verifies a licence key offline under the handle's policy, and returns a LicenseStatus. Stores
/// nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn insights_verify_license(
    app: *const Insights,
    key: *const c_char,
    reply: *mut *mut InsightsReply,
) -> InsightsResult {
    unsafe {
        catch_panic(reply, || {
            let mut app = borrow_handle("app", app)?.0.clone();
            app.license_key = Some(read_string("key", key)?.to_owned());
            let status = app.load_license_status()?;
            let mut status_reply = InsightsReply::from_json(&status);
            status_reply.result =
                if status.valid { InsightsResult::Ok } else { InsightsResult::Unlicensed };
            Ok(status_reply)
        })
    }
}

/// Finds the agent CLIs, starts each to read its version, and returns an AgentList.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn insights_agents(
    app: *const Insights,
    reply: *mut *mut InsightsReply,
) -> InsightsResult {
    unsafe {
        catch_panic(reply, || {
            let context = Context::new(&borrow_handle("app", app)?.0)?;
            Ok(InsightsReply::from_json(&block_on(context.list_agents())??))
        })
    }
}

/// Returns the stored runs and scans as a RunList.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn insights_history_list(
    app: *const Insights,
    reply: *mut *mut InsightsReply,
) -> InsightsResult {
    unsafe {
        catch_panic(reply, || {
            let context = Context::new(&borrow_handle("app", app)?.0)?;
            Ok(InsightsReply::from_json(&context.list_runs()?))
        })
    }
}

/// Returns the FindingSet that a HistoryRequest identifies.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn insights_history_show(
    app: *const Insights,
    request: *const c_char,
    reply: *mut *mut InsightsReply,
) -> InsightsResult {
    unsafe {
        catch_panic(reply, || {
            let HistoryRequest { run, shape } = read_json("request", request)?;
            let context = Context::new(&borrow_handle("app", app)?.0)?;
            serialize_finding_set(&context.load_run(run.as_deref())?.set, shape)
        })
    }
}

/// Parses `selection`, runs `command` on it, and converts the result with `to_reply`.
unsafe fn run_query_command<T: Send>(
    app: *const Insights,
    selection: *const c_char,
    reply: *mut *mut InsightsReply,
    command: fn(&App, &Query) -> Result<WithWarnings<T>, Error>,
    to_reply: fn(T) -> FfiResult,
) -> InsightsResult {
    unsafe {
        catch_panic(reply, || {
            let (app, query) = (
                &borrow_handle("app", app)?.0,
                read_json::<Selection>("selection", selection)?.into_query()?,
            );
            InsightsReply::from_result(with_scoped_thread_pool(|| command(app, &query))?, to_reply)
        })
    }
}
