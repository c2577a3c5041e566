//! `#[derive(Record)]`, for `ruleplan-linq`, which documents it.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Data, DataStruct, DeriveInput, Error, Field, Fields, LitStr};

/// Makes a struct `T` a row of a table, and declares `TColumns` with a typed column for each field.
/// `#[record(name = "...")]` gives a field's column another name.
#[proc_macro_derive(Record, attributes(record))]
pub fn derive_record(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let derived = syn::parse(input).and_then(|input| derive(&input));
    derived.unwrap_or_else(Error::into_compile_error).into()
}

fn derive(input: &DeriveInput) -> Result<TokenStream, Error> {
    let (record, visibility) = (&input.ident, &input.vis);
    let fields = match &input.data {
        Data::Struct(DataStruct {
            fields: Fields::Named(fields),
            ..
        }) if !fields.named.is_empty() => &fields.named,
        _ => {
            return Err(Error::new_spanned(
                record,
                "a record must be a struct with named fields",
            ));
        }
    };
    if !input.generics.params.is_empty() {
        let message = "a record must own its values, and cannot be generic";
        return Err(Error::new_spanned(&input.generics, message));
    }
    let names = fields
        .iter()
        .map(column_name)
        .collect::<Result<Vec<_>, _>>()?;
    let idents: Vec<_> = fields.iter().map(|field| &field.ident).collect();
    let types: Vec<_> = fields.iter().map(|field| &field.ty).collect();
    let visibilities = fields.iter().map(|field| &field.vis);
    let (positions, table) = (0..fields.len(), record.unraw().to_string());
    let columns = format_ident!("{}Columns", record);
    let summary = format!("The columns of [`{table}`], in a query.");
    let linq = quote!(::ruleplan_linq);
    let private = quote!(#linq::__private);
    Ok(quote! {
        #[doc = #summary]
        #[derive(Clone)]
        #visibility struct #columns {
            #(#[doc = #names] #visibilities #idents: #linq::Col<#types>,)*
        }

        impl #linq::Columns for #columns {
            type Row = #record;

            fn take(exprs: &mut #private::Exprs) -> Self {
                Self { #(#idents: #linq::Columns::take(exprs),)* }
            }

            fn put(self, exprs: &mut #private::Exprs) {
                #(#linq::Columns::put(self.#idents, exprs);)*
            }

            fn read(
                values: &mut #private::Values<'_>,
            ) -> ::core::result::Result<#record, #linq::Error> {
                ::core::result::Result::Ok(#record {
                    #(#idents: values.read(#names)?,)*
                })
            }
        }

        impl #linq::Record for #record {
            type Columns = #columns;
            const NAME: &'static str = #table;
            const FIELDS: &'static [#private::Field] = &[#(#private::Field::of::<#types>(#names),)*];

            fn value(&self, field: usize) -> #private::Value {
                match field {
                    #(#positions => #linq::Scalar::to_value(&self.#idents),)*
                    _ => #private::Value::Null,
                }
            }
        }
    })
}

fn column_name(field: &Field) -> Result<String, Error> {
    let mut name = field.ident.as_ref().map(|ident| ident.unraw().to_string());
    for attribute in field
        .attrs
        .iter()
        .filter(|own| own.path().is_ident("record"))
    {
        attribute.parse_nested_meta(|option| match option.path.is_ident("name") {
            true => option
                .value()?
                .parse()
                .map(|text: LitStr| name = Some(text.value())),
            false => Err(option.error("expected `name = \"...\"`")),
        })?;
    }
    Ok(name.unwrap_or_default())
}
